import triton


def scenario(compile, device):
    def fn():
        triton.set_allocator(lambda size, align, stream: size)

    compile(fn, backend="inductor")()
