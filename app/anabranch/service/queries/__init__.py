"""Operations that only read. Every module here is imported at start-up, so heavy imports are late."""
