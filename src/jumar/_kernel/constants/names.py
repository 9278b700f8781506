"""What a constant's name says about it. Each pattern matches whole words of a snake_case name."""

import re

from jumar._kernel.constants.literals import Constant


def is_a(kind: re.Pattern[str], constant: Constant) -> bool:
    return bool(kind.search(snake(constant.word)))


def snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _words(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|_)(?:{'|'.join(patterns)})\d*(?:_|$)")


SHAPE = _words(
    r"(n|num_?)?(class(es)?|labels|targets|outputs?|inputs?|actions|categories)$",
    r"(in|out|input|output|obs|action|state|target|label)_?(size|dims?|features|ch\w*|len\w*)",
    r"(n|num)_?(features?|tokens?|channels?)$|^channels$|^n[cx]$|vocab\w*|ntokens?",
    r"(img|image|crop|frame|patch|kernel)_?(size|dim|width|h|w)|height|resolution|shape",
    r"(seq|sequence|max)_?len\w*|sampl(e|ing)_rate|upscale_factor",
    r"axis|axes|ndim|^dims|(start|end)_dim|index|idx|ids?$|diagonal|ignore",
)
GEOMETRY = _words(r"stride|padding|dilation|groups")
"""Shapes, where they are handed to a layer."""
PLUMBING = _words(
    r"port|(world|local)_(size|rank)|(node|global)_rank|^rank|devices?|n?gpus?|nodes$|nproc\w*",
    r"n_jobs|workers|num_processes|threads|version|precision|timeout|retries|start_epoch",
    r"verbose|verbosity|indent|dpi|figsize|fontsize|linewidth|decimals|ncols|refresh|flops",
    r"(log|logging|print|save|checkpoint|ckpt|report|display|plot|render|snapshot|summary)_?"
    r"(interval|every|freq\w*|steps?|period|iters?|epochs?|top_k|total|level|n)",
)
PLUMBING_SECTION = _words(r"loggers?|logging|summary|progress|wandb|hydra|sweeper")
EVALUATION = _words(
    r"eval|val(?!$)|^val|valid|validation|test|holdout|n_splits|folds|^split|topk|limit_train"
)
STATE = _words(r"^(best|running|current|last|prev)|label$")

LEARNING_RATE = _words(
    r"^(?!.*(min|steps?|iters?|epochs?|decay|gamma|factor))\w*(lr|learning_?rate)|^eta$"
)
PENALTY = _words(
    r"weight_?decay|wd|l[12](?!_ratio)|reg\w*|penalty|lambda|lr$|learning_?rate$",
    r"eps|epsilon|min_delta",
)
DROPOUT = _words(r"\w*dropout|p?drop|smoothing")
AVERAGING = _words(r"momentum|betas?|rho|gamma|discount|ema|decay|polyak|lam|lambda|alpha|cooling")
FRACTION = _words(
    r"momentum|betas?|gamma|discount|prob\w*|p$|frac\w*|share|ratio|subsample|colsample\w*",
    r"quantile|warmup|factor|decay|tau|(mutation|crossover|keep|mask)_rate|sparsity",
)
AT_MOST_ONE = _words(
    r"prob\w*|top_p|l1_ratio|frac\w*|share|subsample|colsample\w*|discount|max_features"
)
SIGNED = _words(r"bias|offset|shift|intercept|^[a-z]$")
AT_LEAST_TWO = _words(r"min_samples_split|num_leaves|max_leaf_nodes|max_bins?")
WIDTH = _words(r"embd|embed\w*|emb|emsize|d_model|hidden(_size|_dim)?$|^dim|model_dim|^width")
HEADS = _words(r"n?heads?")
USUAL = _words(
    r"lr|learning_?rate|weight_?decay|momentum|\w*dropout|batch_?size|epochs?|n?hid\w*|n?layers?",
    r"depth|estimators|warmup",
)
MINOR = _words(r"eps|epsilon|tol|tolerance|patience|min")
