from torch import compile, ones

@compile(backend="eager")
def checked(x):
    if x.shape[0] > 2:
        raise ValueError("too long")
    return x + 1

for size in (2, 3):
    try:
        checked(ones(size))
    except ValueError as error:
        print(error)
