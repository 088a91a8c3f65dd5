"""What a column's heading means, in English or Chinese."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from vrp_kit.cvrp.readers.nodes import Columns
from vrp_kit.cvrp.readers.numerals import UNIT, Cell, plain
from vrp_kit.errors import InputError

OWNERS = (
    "customer|cust|client|shop|store|site|node|stop|location|place|point|station|city|outlet"
    "|客户点?|客戶|顾客|门店|門店|店铺|商店|网点|站点|节点|地点|配送点|需求点|城市|位置"
)
FILLERS = (
    "co ?ord(?:inate)?s?|pos(?:ition)?|axis|gps|wgs ?84|decimal|daily|total|of|in"
    "|[坐座][标標]|轴|值"
)
# Each role has tiers of patterns, the surest first. They meet a heading without its fillers.
ROLES = {
    "x": ["x|横|橫|横向", "east(ing)?|东"],
    "y": ["y|纵|縱|纵向", "north(ing)?|北"],
    "lon": [
        "lon|lng|long|longitude|经度|經度|东经",
        ".*(longitude|经度).*|(delivery|dest)(lon|lng)",
    ],
    "lat": ["lat|latitude|纬度|緯度|北纬", ".*(latitude|纬度).*|(delivery|dest)lat"],
    "demand": [
        "demands?|(日|货物)?需求量?|需要量|需货量",
        "(order|delivery)?(qty|quantity|amount|weight|volume|load|size)|orders?|deliver(y|ies)|q"
        "|pallets|boxes|parcels|units|kg|tons|tonnes"
        "|(配送|送货|订货|订单|货物|货运|运输|[货貨])(重|数)?量|[数數重]量"
        "|[件箱]数|体积"
        "|(?!.*(time|date|type|pick|return|时间|日期|类型|取货|回收)).*(demand|需求).*",
    ],
    "name": ["names?|名[称稱字]?|姓名|店名", "label|title|company|单位名称|公司(名称)?"],
    "id": ["id|code|编号|編號|编码|代码", "no|nr|num|number|index|#|序号|序號|号"],
    "type": ["type|kind|role|category|类型|类别|類型|属性", "(is)?depot|是否.*(仓库|配送中心)"],
    "capacity": ["(vehicle|truck|van)?capacity|(车辆|车)?(最大|额定)?(载重量?|容量)"],
}
NUMERIC = ("x", "y", "lon", "lat", "demand")
BRACKETS = re.compile(r"[(\[{【〔]([^()\[\]{}【】〔〕]*)[)\]}】〕]")
WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[ -~])(?![ -~])|(?<![ -~])(?=[ -~])")
EXAMPLE = 'columns="x=East,y=North,demand=Boxes" (--columns); lon and lat stand for x and y'

Layout = dict[str, int]  # for each role, its column


class Heading(NamedTuple):
    role: str  # "" if unknown
    tier: int
    unit: str


@lru_cache(4096)
def heading(cell: Cell) -> Heading:
    text = plain(cell)[:100]
    unit = next(iter(BRACKETS.findall(text)), "").strip()
    text = BRACKETS.sub(" ", text).strip()
    if match := re.fullmatch(rf"(.+?)(?:[ _,]+|/ ?)({UNIT})", text, re.I):
        text, unit = match[1], match[2]
    words = re.sub(r"[\W_]+", " ", WORD_BREAK.sub(" ", text)).lower()
    bare = re.sub(rf"(?<![a-z])(?:{OWNERS}|{FILLERS})(?![a-z])|(?<=[xy])coord\w*| ", "", words)
    bare = re.sub(rf"^(?:{OWNERS})(?=(id|name|no)$)", "", bare)
    if not bare and re.search(OWNERS, words):  # "Customer" alone
        return Heading("name", 1, "")
    if bare in ("x", "y") and unit and (inner := heading(unit)).role in ("lon", "lat"):
        return inner  # "X (longitude)"
    chinese, latin = re.sub("[ -~]", "", words), re.sub("[^ -~]", "", words).strip()
    if (
        chinese and latin and (said := heading(chinese)).role
    ):  # "横坐标x", "货运量 q_i", "名称 Name"
        is_symbol = re.fullmatch("[a-z] ?i?", latin) and (said.role in NUMERIC or latin == "i")
        if is_symbol or heading(latin).role == said.role:
            return said._replace(unit=unit)
    for tier in 0, 1:
        for role, patterns in ROLES.items():
            if tier < len(patterns) and re.fullmatch(patterns[tier], bare or text):
                return Heading(role, tier, unit)
    if unit and (inner := heading(unit)).role and not inner.tier and not re.search("[a-z]", bare):
        return inner  # "货重 (demand)"
    return Heading("", 0, unit)


def numeric_roles(cells: Sequence[Cell]) -> int:
    return len({heading(cell).role for cell in cells}.intersection(NUMERIC))


def wishes_of(columns: Columns | None) -> dict[str, str | int]:
    """`columns=` as a heading or a position (from 1) for each role."""
    if columns is None:
        return {}
    if isinstance(columns, str):
        columns = re.split(
            r"[,，;](?=[^=,，;]*=)" if "=" in columns else "[,，; ]+", columns.strip()
        )
    if not isinstance(columns, Mapping | Sequence):
        raise InputError(f"columns must be text, a list or a dict, as in {EXAMPLE}.")
    pairs: list[tuple[str, str | int]]
    if isinstance(columns, Mapping):
        pairs = list(columns.items())
        if not all(heading(str(key)).role for key in columns):  # as pandas renames: heading to role
            is_reversed = all(role in ROLES for role in columns.values())
            pairs = [(str(role), key) for key, role in pairs] if is_reversed else pairs
    elif all("=" in str(each) for each in columns):
        pairs = [(role, column.strip()) for role, column in (x.split("=", 1) for x in columns)]
    else:
        pairs = [(role, place) for place, role in enumerate(columns, 1) if role not in ("", "-")]
    wishes = {}
    for key, column in pairs:
        role = heading(str(key)).role
        if not role or role in wishes:
            raise InputError(
                f"columns has {key!r}, which is {'a repeated' if role else 'not a'} role. The "
                f"roles are name, id, x, y, lon, lat and demand, as in {EXAMPLE}."
            )
        wishes[role] = column
    if wishes.keys() & {"x", "y"} and wishes.keys() & {"lon", "lat"}:
        raise InputError("columns mixes two kinds of place. Give x and y, or lon and lat.")
    return wishes


def by_heading(wish: str | int, header: Sequence[Cell]) -> list[int]:
    """As written; or else in any letter case; or else without the unit."""
    for form in str, lambda x: plain(x).casefold(), lambda x: BRACKETS.sub("", plain(x)).lower():
        same = [i for i, cell in enumerate(header) if form(cell).strip() == form(str(wish)).strip()]
        if same:
            return same
    return []


def locate(wish: str | int, header: Sequence[Cell], first_column: int) -> int:
    found = by_heading(wish, header) if wish != "" else []
    if not found and str(wish).isdecimal() and 0 <= int(wish) - first_column < len(header):
        return int(wish) - first_column
    if len(found) != 1:
        raise InputError(
            f"columns names {wish!r}, but {'several columns are' if found else 'no column is'} "
            f"called that. {listing(header)} Give a heading, or a position from {first_column}."
        )
    return found[0]


def layout_of(header: Sequence[Cell], wishes: Mapping[str, str | int], first: int) -> Layout:
    """The user's wishes, then the surest heading for each other role. A tie is an error."""
    layout = {role: locate(wish, header, first) for role, wish in wishes.items()}
    if len(set(layout.values())) < len(layout):
        raise InputError(f"columns gives two roles to one column. {listing(header)}")
    for role, column in layout.items():
        is_position = not by_heading(wishes[role], header)
        if is_position and role in NUMERIC and heading(header[column]).role in ("id", "name"):
            raise InputError(
                f"columns puts {role} in the column {header[column]!r}. Positions count every "
                f"column, from {first}; or use headings, as in {EXAMPLE}."
            )
    free = {i: heading(cell) for i, cell in enumerate(header) if i not in layout.values()}
    has_degrees = {"lon", "lat"} <= {each.role for each in free.values()}
    geographic = wishes.keys() & {"lon", "lat"} or (has_degrees and not wishes.keys() & {"x", "y"})
    if not geographic and not {"x", "y"} & {*wishes, *(each.role for each in free.values())}:
        geographic = any(each.role in ("lon", "lat") for each in free.values())
    needed = ("lon", "lat", "demand") if geographic else ("x", "y", "demand")
    for role in (*needed, "name", "id", "type", "capacity"):
        ranked = sorted((each.tier, i) for i, each in free.items() if each.role == role)
        if role in layout or not ranked:
            continue
        if role in needed and len(tied := [i for tier, i in ranked if tier == ranked[0][0]]) > 1:
            raise InputError(
                f"Several columns could be the {role}: {quoted([header[i] for i in tied])}. "
                f'Choose one with columns="{role}={header[tied[0]]}" (--columns).'
            )
        layout[role] = ranked[0][1]
    if missing := [role for role in needed if role not in layout]:
        raise InputError(
            f"Cannot tell which column holds {' and '.join(missing)}. {listing(header)} "
            f"Say which is which, as in {EXAMPLE}."
        )
    return layout


def listing(header: Sequence[Cell]) -> str:
    if not any(header):
        return f"The table has {len(header)} columns, and no header."
    return f"The columns are {quoted([cell for cell in header if cell])}."


def quoted(cells: Sequence[Cell]) -> str:
    return ", ".join(repr(str(cell)[:40]) for cell in cells[:30]) + ", …" * (len(cells) > 30)
