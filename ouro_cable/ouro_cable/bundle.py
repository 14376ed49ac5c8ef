class Bundle: ...


def group_nearby(c):
    return [[x] for x in c]
