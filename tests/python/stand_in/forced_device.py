"""Sends the tensors of every Loader through the stand-in GPU, as if the script had said `device="cuda"`."""

import functools


def force(loader_class, assign=setattr):
    plain = loader_class.__init__

    @functools.cache
    def install():  # Only when it is needed, since some programs must run without torch.
        import stand_in_gpu

        stand_in_gpu.install(assign)

    @functools.wraps(plain)
    def forced(loader, *arguments, **options):
        if options.get("output", "torch") == "torch":
            install()
            if str(options.get("device")) in ("None", "cpu"):
                options["device"] = "cuda"
        plain(loader, *arguments, **options)

    assign(loader_class, "__init__", forced)
