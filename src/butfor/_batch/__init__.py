"""Many inputs: resuming, workers and the cluster."""

from butfor._batch.fingerprints import object_fingerprint
from butfor._batch.job import Job, Stored
from butfor._batch.notes import noting
from butfor._batch.run import run_many

__all__ = ["Job", "Stored", "noting", "object_fingerprint", "run_many"]
