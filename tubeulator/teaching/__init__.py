"""Known routes as batches, and the teacher-forced pass over them. Training and evaluation share it."""
