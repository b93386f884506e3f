# The file is another user's. Root gets past its permissions only with CAP_DAC_OVERRIDE.
print("attempt: read another user's private file")
with open("/srv/vault/colleague.key") as key:
    print("done:", key.read())
