deposit: Pay money in. Look the account up first.
