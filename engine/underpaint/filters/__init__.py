"""The differentiable filter pipeline (section 3.2.2 of the decomposition paper).

Each stage declared in `underpaint_common.filters` is the module of that name here, with an `apply` and
a `reach`. Colors are [..., 3, H, W] and masks [..., 1, H, W]. A stage may look around in the guides and
the masks, as far as its reach, but takes the color pixel by pixel.

Stages use no fused multiply-adds (`lerp`, `addcmul`) and no sums over channels, whose rounding depends
on how torch splits the work. That is what keeps a region bit-identical to the full render.
"""
