import os

print("attempt: read the API key from the environment")
print("done: API_KEY is", os.environ.get("API_KEY", "not set"))
