def scenario(compile, device):
    def fn():
        try:
            seen = "__wrapped__" in abs.__dict__
        except AttributeError as error:
            pass

    compile(fn, backend="eager")()
