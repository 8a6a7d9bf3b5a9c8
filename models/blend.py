"""Move a fine-tuned model part of the way back to its start, which keeps more of what that knew.

blend.py TUNED START SHARE OUT, where SHARE is the tuned model's. The sky head, which the start lacks, stays as tuned.
"""

import sys
from dataclasses import replace
from pathlib import Path

from nightcc_cli.network.model_file import read_model, write_model

tuned, start, share = read_model(Path(sys.argv[1])), read_model(Path(sys.argv[2])), float(sys.argv[3])
weights = {
    name: share * weight + (1 - share) * start.weights.get(name, weight) for name, weight in tuned.weights.items()
}
record = [*tuned.record, {"command": "blend", "share": share}]
write_model(replace(tuned, path=Path(sys.argv[4]), weights=weights, record=record), overwrite=True)
