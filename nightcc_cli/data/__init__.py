"""What a network learns from: labelled folders, generated scenes, augmentation and the batch stream."""
