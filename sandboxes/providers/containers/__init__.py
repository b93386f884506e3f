"""Docker, gVisor and Docker in Docker, with the engine that they share."""
