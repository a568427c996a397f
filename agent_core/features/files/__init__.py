"""A thread's files: referred to in the store, cached on each worker's disk, and opened only in other processes."""
