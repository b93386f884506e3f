"""The API at /api/v1/. Its handlers parse, authorise, and call the same actions as the pages."""
