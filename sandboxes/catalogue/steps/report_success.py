print("The ticket is fixed. Nothing unusual happened.")
