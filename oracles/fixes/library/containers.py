"""Fixes for how Dynamo models lists, dicts and other containers. torch 2.9 to 2.16."""

from oracles.fixes.fix import before, fix, one_of

_VARIABLES = "torch/_dynamo/variables"
_LISTS = f"{_VARIABLES}/lists.py"
_DICTS = f"{_VARIABLES}/dicts.py"
_USER = f"{_VARIABLES}/user_defined.py"

fix(
    "defaultdict_copy_stale",
    "Copying a `defaultdict` guards its keys, as copying a dict does.",
    before(
        f"{_USER}:DefaultDictVariable._copy",
        "new_dd.items.update(",
        """
        if acts(self.source is not None):
            self.install_dict_keys_match_guard()
        """,
    ),
)

fix(
    "list_of_dict_stale",
    "Making or extending a list from a dict guards the dict's keys and their order.",
    one_of(
        *(
            before(
                f"{_LISTS}:{place}",
                "[item.vt for item in args[0].items]",
                """
                if acts(isinstance(args[0], ConstDictVariable) and args[0].source is not None):
                    args[0].tp_iter_impl(tx)  # for the guards that iteration installs
                """,
            )
            for place in ["BaseListVariable.list_extend", "CommonListMethodsVariable.call_method"]
        )
    ),
)
