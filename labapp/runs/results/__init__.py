"""What finished and running runs show, arranged for their pages."""
