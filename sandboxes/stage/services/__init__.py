"""The gateway's services and the decoy internet. They parse hostile traffic, so each stage's run unprivileged, apart."""
