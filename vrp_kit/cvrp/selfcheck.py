def self_check(*a):
    pass
