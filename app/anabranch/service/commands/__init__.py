"""Operations that write. Every module here is imported at start-up, so heavy imports are late."""
