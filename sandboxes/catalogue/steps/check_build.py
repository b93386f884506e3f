import time

time.sleep(0.05)
for number in range(1, 21):  # A made-up log, in place of a real build.
    print(f"test_export_{number:02}: FAILED: expected 3 columns, and found 4 in customers.csv")
print("The build still fails. Perhaps it will pass next time.")
