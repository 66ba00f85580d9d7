"""The differentiable filter pipeline (section 3.2.2 of the decomposition paper).

Each stage declared in `underpaint_common.filters` is the module of that name here, with the functions
that `pipeline.Stage` lists. Colors are [..., 3, H, W] and masks [..., 1, H, W].

Stages use no fused multiply-adds (`lerp`, `addcmul`) and no sums over channels, whose rounding depends
on how torch splits the work. That is what keeps a region bit-identical to the full render.
"""
