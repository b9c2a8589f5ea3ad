def deposit(accounts, account, amount):
    accounts[account]["balance"] += amount
    return accounts[account]["balance"]
