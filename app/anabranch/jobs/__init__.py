"""Job scheduling and execution. Celery workers and the embedded mode run the same code, a step at a time."""
