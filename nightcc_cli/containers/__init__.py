"""The structure of raw and image files, read without decoding any pixels."""
