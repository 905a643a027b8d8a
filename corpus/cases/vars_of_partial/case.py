import functools
import types


wrapped = types.MethodType(lambda bias, *args: bias, 1)


def scenario(compile, device):
    def fn():
        seen = vars(functools.partial(wrapped))

    compile(fn, backend="eager")()
