"""The tools that work on an existing stack. The panel, the command line and the server are built from these."""

from dataclasses import dataclass, make_dataclass

from underpaint_common.filters import MASKS
from underpaint_common.options import Options, option

# What a tool may be given beside the stack. Each is a picture, and all but EXAMPLE must have the stack's size.
SELECTION = "selection"
REFERENCE = "reference"  # a second selection, to take colors or shapes from
PAINT = "paint"  # one color, or another layer
SOURCE = "source"  # the picture that the stack was made from
EXAMPLE = "example"  # a picture to take texture from

# What a tool gives, if not a new SELECTION.
EDIT = "edit"
LAYER = "layer"


@dataclass(frozen=True)
class Tool:
    name: str
    label: str
    help: str
    options: type[Options] = Options
    needs: tuple[str, ...] = ()
    takes: tuple[str, ...] = ()  # used if they are there
    gives: str = EDIT
    is_data: bool = False  # its layer holds numbers, not colors: no curve or profile applies to them


LIGHT = "light"

AdjustOptions: type[Options] = make_dataclass(
    "AdjustOptions",
    [
        *((mask.name, float, option(0.0, mask.label, mask.help, low=-1)) for mask in MASKS.values()),
        (LIGHT, int, option(0, "Turn the light", "Degrees counterclockwise.", low=-180, high=180, step=1)),
    ],
    bases=(Options,),
    frozen=True,
)


@dataclass(frozen=True)
class BlendOptions(Options):
    amount: float = option(1.0, "Amount", "1 goes all the way; less blends toward it.")


@dataclass(frozen=True)
class RecolorOptions(Options):
    tolerance: float = option(0.5, "Tolerance", "How unlike the selected colors a part of the object may be.")
    everywhere: bool = option(False, "Everywhere", "Also recolor similar paint that does not touch the object.")


@dataclass(frozen=True)
class ResegmentOptions(Options):
    size: float = option(0.5, "Shape size", "Below 1 is finer than now; above 1 is coarser.", low=0.25, high=4)


@dataclass(frozen=True)
class FlatsOptions(Options):
    colors: int = option(12, "Colors", "The size of the palette.", low=2, high=64, step=1)


# Re-predict's methods. Any other is the name or the file of a learned style.
PATCHES = "patches"
NETWORK = "network"
LARGEST_SEED = 2**31 - 1


@dataclass(frozen=True)
class RepredictOptions(Options):
    replace: bool = option(False, "Replace everything", "Also replace lines and silhouettes, as for a blotch.")
    seed: int = option(0, "Seed", "Another number gives another texture.", high=LARGEST_SEED, step=1)
    method: str = option(PATCHES, "Method", f"{PATCHES}, {NETWORK}, or the name or file of a learned style.")


ADJUST = Tool("adjust", "Adjust", "Turn masks up or down, and turn the light.", AdjustOptions, takes=(SELECTION,))

SEGMENT_TOOLS = (
    Tool(
        "snap",
        "Snap to Segments",
        "Grow the selection to the segments that it touches.",
        needs=(SELECTION,),
        gives=SELECTION,
    ),
    Tool(
        "fill",
        "Fill",
        "Fill the selected segments with a color or a layer, and keep their texture.",
        BlendOptions,
        needs=(SELECTION, PAINT),
    ),
    Tool(
        "recolor",
        "Recolor Object",
        "Give a new color to the whole object that the selection lies on, and keep its shading.",
        RecolorOptions,
        needs=(SELECTION, PAINT),
    ),
    Tool(
        "match_colors",
        "Match Colors",
        "Give the selected segments the colors of the reference region.",
        BlendOptions,
        needs=(SELECTION, REFERENCE),
    ),
    Tool(
        "copy",
        "Copy Shapes",
        "Copy shapes and masks from the reference region to the selected segments.",
        needs=(SELECTION, REFERENCE),
    ),
    Tool(
        "resegment",
        "Re-segment",
        "Cut the selected segments finer or coarser, and fit the masks there to the source again.",
        ResegmentOptions,
        needs=(SELECTION,),
        takes=(SOURCE,),
    ),
)

REPREDICT = Tool(
    "repredict",
    "Re-predict Texture",
    "Give what was recolored, or the selection, the texture that goes with its colors.",
    RepredictOptions,
    takes=(SELECTION, REFERENCE, EXAMPLE),
)

EXTRACTS = (
    Tool("lines", "Line Art", "The ink, on transparency.", gives=LAYER),
    Tool("flats", "Flats", "The shapes, merged to a small palette.", FlatsOptions, gives=LAYER),
    Tool("height", "Height Map", "The paint's height, with white the highest.", gives=LAYER, is_data=True),
    Tool(
        "normals",
        "Normal Map",
        "The paint's surface as a normal map, with green pointing up.",
        gives=LAYER,
        is_data=True,
    ),
)

TOOLS = {tool.name: tool for tool in (ADJUST, *SEGMENT_TOOLS, REPREDICT, *EXTRACTS)}
