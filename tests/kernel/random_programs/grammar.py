"""What random programs are made of: templates of expressions, by type, and of statements.

`$name` is a hole. It is filled from `EXPRESSIONS[name]`, or else with one of these:

| Hole | Filled with |
|---|---|
| `$T_variable`, `$T_field`, `$T_call` | A variable, a field or item, or a call of a helper, of the type T |
| `$T_place` | A field or item that may be written |
| `$1`, `$1:T` | A new name, the same throughout one template. With a type, the code that follows may use it |
| `$block`, `$loop_block` | Statements |

`width.x(...)` says what the manual says of the widths of numbers. Only the reference obeys it: see `widths`.
"""

INT_WIDTHS = ["i8", "i16", "i32", "int", "u8", "u16", "u32"]  # each is read as an int
NUMBERS = ["int", "u64", "f32", "float", "bool"]
FIELD_TYPES = [*NUMBERS, "Team", "Rank", "Keys", "Vec3"]
OPTIONALS = {"MaybeInt": "int | None", "MaybeTeam": "Team | None", "MaybePart": "Part | None"}
ANNOTATIONS = {name: name for name in [*FIELD_TYPES, "Part"]} | OPTIONALS
ANNOTATIONS |= {"MutPart": "Mut[Part]", "Pair": "tuple[int, float]", "TwoParts": "tuple[Part, Part]"}
ANNOTATIONS |= {"Span": "Mut[Span[Part]]"}

# Of a hole that has no template, or is too deep for one.
LITERALS = {
    "small": ["0", "1", "2", "3", "5", "7", "-1", "-2", "-7", "10", "100"],
    "large": ["255", "256", "-129", "65535", "2147483647", "-2147483649", "16777217", "1099511627776"],
    "positive": ["1", "2", "3", "5", "7", "8", "1000"],
    "shift": ["0", "1", "7", "31", "32", "33", "63"],
    "mask": ["0xFF", "0xFFFFFFFF", "0x9E3779B97F4A7C15", "0xFFFFFFFFFFFFFFFF", "1", "31"],
    "real": ["0.0", "0.1", "0.5", "1.0", "-1.5", "2.5", "0.3", "1e-3", "1234.56789012", "-7.25", "1e9"],
    "narrow": [each.replace("int", "i64") for each in INT_WIDTHS],
    "compare": ["<", "<=", ">", ">=", "==", "!="],
    "equal": ["==", "!="],
    "same": ["==", "!=", "is", "is not"],
    "in": ["in", "not in"],
    "plus": ["+", "-", "*"],
    "bits": ["&", "|", "^"],
    "divide": ["//", "%"],
    "logic": ["and", "or"],
    "minmax": ["min", "max"],
    "axis": ["x", "y", "z"],
    "error": ['ValueError("no value")', 'RuntimeError("stuck")', 'KeyError("lost")'],
    "int": ["$small", "$small", "$large", "LIMIT", "Rules.BONUS"],
    "u64": ["u64($mask)"],
    "f32": ["f32($real)"],
    "float": ["f64($real)"],
    "bool": ["True", "False"],
    "Team": ["Team.RED", "Team.GREEN", "Team.BLUE"],
    "Rank": ["Rank.LOW", "Rank.MIDDLE", "Rank.HIGH"],
    "Keys": ["Keys.GOLD", "Keys.IRON", "Keys.BONE", "(Keys.GOLD | Keys.BONE)"],
    "Vec3": ["Vec3($real, $small, $real)"],
    "Part": ["Part()", "SPARE"],
    "MutPart": ["local(Part())"],
    "MaybeInt": ["None", "$small"],
    "MaybeTeam": ["None", "Team.RED"],
    "MaybePart": ["None"],
    "Pair": ["($small, f64($real))"],
    "TwoParts": ["(Part(), SPARE)"],
    "Span": ["local(Whole()).parts[1:]"],
    "Entry": ["Entry($small, f64($real))"],
    "Parts": ["[Part(), Part(), SPARE]"],
    "Ints": ["[$small, $small, $large]"],
    "Floats": ["[$real, $real, $real]"],
}

# Templates that only choose between others, so that they add no depth.
CHOICES = {
    "index": [*["0", "1", "2", "$int % 3", "$int % 3", "$int & 1"] * 5, "$int_field % 5 - 1"],
    "count": ["2", "3", "$int % 4", "$int & 3"],
    "by_f32": ["$f32", "$f32", "width.to_f32($real)", "width.to_f32($int)"],
    "by_float": ["$float", "$float", "$real", "width.to_float($int)", "$f32", "width.to_float($u64)"],
    "number": ["$int", "$f32", "$float", "$bool", "$u64"],
    "test": ["$bool", "$bool", "$bool", "$bool", "$number", "$Keys", "$MaybeInt_variable", "$MaybePart_variable"],
    "ints": ["$Ints_variable", "$whole.numbers", "$whole.numbers[1:3]", "$store.counts", "TABLE", "($int, $int)"],
    "parts": ["$whole.parts", "$whole.parts[1:]", "$store.items", "$Whole_call.parts", "$Span_variable"],
    "mut_parts": ["$whole.parts", "$store.items", "$Span_variable"],
}

EXPRESSIONS = {
    "int": [
        "$int $plus $int", "$int $plus $int", "$int $bits $int", "$int $divide $int", "$int $divide $positive",
        "-$int", "~$int", "abs($int)", "$int_field << $shift", "$int >> $shift", "$int << ($int & 127)",
        "$int >> ($int & 127)", "$int ** 2", "$int ** ($int & 3)", "divmod($int, $int)[0]", "divmod($int, $int)[1]",
        "$minmax($int, $int)", "$minmax($int, $int, $int)", "$minmax(($int, $int))", "clamp($int, $small, $large)",
        "$narrow($int)", "$narrow($u64)", "int($f32)", "int($float)", "int($bool)", "math.floor($float)",
        "math.ceil($f32)", "round($float)", "round($f32)", "math.trunc($float)",
        "$int $logic $int", "$int if $test else $int", "$bool $plus $bool", "$int $plus $bool", "-$bool",
        "code_of($Team)", "int($Rank)", "$Rank.value", "$Rank + $int", "int($Keys)", "$Keys.value",
        "len($ints)", "sum($ints)", "$minmax($ints)", "$Ints_variable[$index]", "$Ints_variable[-1]", "TABLE[$index]",
        "$Pair[0]", "($int, $int, $int)[$index]", "$MaybeInt_variable or $int",
        "$Parts_variable[$index].key", "len($Parts_variable)", "len($store.items)", "$Entry.count", "$Entry[0]",
        "$int ** 3", "$int + $MaybeInt_variable", "$int >> ($int % 5 - 1)", "$MaybePart_variable.key", "$Keys + $int",
    ],
    "u64": [
        "$u64 + $u64", "$u64 * $u64", "$u64 $bits $u64", "$u64 $divide $u64", "$u64 * $mask", "$u64 $bits $mask",
        "$u64 + $positive", "$u64 >> $shift", "$u64 << $shift", "u64($int)", "$minmax($u64, $u64)",
        "$u64 if $test else $u64", "$u64 - $u64", "$u64 % $positive - $positive", "$u64 $plus $int", "$int $plus $u64",
        "$u64 $bits $int", "$u64 $divide $int", "$int $divide $u64", "-$u64", "~$u64", "abs($u64)",
        "$minmax($u64, $int)", "$u64 if $bool_field else $int",
    ],
    "f32": [
        "$f32 $plus $by_f32", "$by_f32 $plus $f32", "$f32 / $by_f32", "$by_f32 / $f32", "$f32 $divide $by_f32",
        "-$f32", "abs($f32)", "$f32 ** 2", "math.sqrt(abs($f32))", "$minmax($f32, $by_f32)",
        "clamp($f32, width.to_f32($real), $by_f32)", "f32($number)", "$f32 if $test else $f32", "$f32 $logic $f32",
        "$Vec3.$axis", "$Vec3[$index]", "$f32 * $bool", "$Vec3.dot($Vec3)", "$Vec3.length()",
    ],
    "float": [
        "$float $plus $by_float", "$by_float $plus $float", "$float / $by_float", "$float $divide $by_float",
        "$int_field / $int", "width.to_float($int_field) $plus $real",
        "-$float", "abs($float)", "$float ** 2", "math.sqrt(abs($float))", "$minmax($float, $by_float)",
        "clamp($float, $real, $by_float)", "float($int_field)", "float($f32)", "float($u64)",
        "$float if $bool_field else $by_float", "$float $logic $float", "math.copysign($float, $float)",
        "$Floats_variable[$index]", "sum($Floats_variable)", "$minmax($Floats_variable)", "$Pair[1]",
        "(width.to_float($int), $float)[$int & 1]", "divmod($float, $float)[1]", "$Entry.weight",
        "math.sqrt($float)", "math.fabs($float)", "$f32 if $bool_field else width.to_float($int_field)",
    ],
    "bool": [
        "$int $compare $int", "$int $compare $int", "$int $compare $int $compare $int", "$u64 $compare $u64",
        "$u64 $compare $int", "$int $compare $u64", "$f32 $compare $by_f32", "$float $compare $by_float",
        "not $test", "bool($test)", "$bool $logic $bool", "$bool $bits $bool", "$bool $compare $bool",
        "$bool if $test else $bool", "math.isnan($float)", "math.isfinite($f32)",
        "$int $in $ints", "$int $in ($small, $small, $small)", "$int $in {1, 2, 3}", "$int $in range($count)",
        "$f32 $in (width.to_f32($real), width.to_f32($real))", "any($ints)", "all($ints)",
        "$Team $same $Team", "$Team $in ($Team, $Team)", "$Rank $compare $Rank", "$Rank $equal $int",
        "$Keys $in $Keys", "$Keys $equal $Keys", "$Vec3 $equal $Vec3", "$Pair $equal $Pair",
        "($int, $int) $compare ($int, $int)", "$MaybeInt_variable is None", "$MaybePart_variable is not None",
        "$MaybeInt_variable $equal $int", "$MaybeInt_variable $equal $MaybeInt_variable",
        "$MaybeTeam_variable $same $Team", "$MaybeTeam_variable $same None", "$MaybeTeam_variable $in ($Team, $Team)",
        "$float $in ($float, $real)", "$u64 $in ($small, $mask)", "$int $in ($MaybeInt_variable, $int)",
        "width.to_float($int) $compare $real", "$Rank $in (Rank.LOW, Rank.HIGH)", "not $Ints_variable",
    ],
    "Team": ["$Team if $test else $Team", "($Team, $Team, $Team)[$index]"],
    "Rank": ["$Rank if $test else $Rank", "$minmax($Rank, $Rank)", "Rank(($int & 1) * 5)", "Rank(-($int & 1))"],
    "Keys": ["$Keys $bits $Keys", "~$Keys", "$Keys & ~$Keys", "$Keys if $test else $Keys", "Keys($int & 7)"],
    "Vec3": [
        "Vec3($by_f32, $f32, $float)", "Vec3(z=$f32, x=$by_f32)", "$Vec3 $plus $Vec3", "$Vec3 * $by_f32", "-$Vec3",
        "$Vec3 if $test else $Vec3",
    ],
    "Part": [
        "$construction", "$construction", "$MutPart", "copy($MutPart)", "$Part if $test else $Part",
        "$Parts_variable[$index]", "($Part, $Part)[$int & 1]", "$MaybePart_variable or $Part",
        "$TwoParts[0]", "$TwoParts[1]", "$Whole_call.part", "$Part_field", "$Part_field",
    ],
    "MutPart": ["local($Part)", "$MutPart if $test else $MutPart", "lesser($MutPart, $MutPart)", "$Part_place"],
    "MaybeInt": ["$int if $test else None", "None if $test else $int"],
    "MaybeTeam": ["$Team if $test else None"],
    "MaybePart": ["$Part if $test else None"],
    "Pair": ["($int, $float)", "$Pair if $test else $Pair"],
    "TwoParts": ["($Part, $Part)", "($Part_field, $Part_field)", "$TwoParts if $test else $TwoParts"],
    "Span": ["$whole.parts[1:]", "$whole.parts[:2]", "$whole.parts[0:3]", "$Span if $test else $Span"],
    "Entry": ["Entry($int, $float)", "Entry(weight=$float, count=$int)", "$Entry if $test else $Entry"],
    # Only values: a list that mixes them with references holds copies.
    "Parts": ["[Part($int), $construction, Part()]", "[copy($Part), Part(), Part()]", "[copy($1) for $1 in $parts]"],
    "Ints": [
        "[$int, $int, $int]", "[$int] * 3", "$Ints_variable", "$Ints_variable[1:]", "$Ints_variable + $Ints_variable",
        "[width.int($1 * $positive) for $1 in $ints]", "[$1 for $1 in range(5) if $1 != $small]",
    ],
    "Floats": ["[$float, $float, $float]", "[0.0] * 3", "[$float, width.to_float($int), $real]"],
}  # fmt: skip

# An augmented assignment is worked out in the width that its right side is marked with.
SIMPLE_STATEMENTS = [
    *(f"$1:{name} = ${name}" for name in [*ANNOTATIONS, "Entry", "Ints", "Floats", "Parts"]),
    *(f"${name}_variable = ${name}" for name in [*ANNOTATIONS, "int", "Part", "MutPart", "whole"]),
    *(f"${name}_place = ${name}" for name in [*FIELD_TYPES, "int", "Part"]),
    "$f32_place = $number", "$float_place = $number", "$MaybePart_variable = $Part",
    "$int_variable $plus= $int", "$int_variable $bits= $int", "$int_variable $divide= $int", "$u64_variable ^= $u64",
    "$u64_variable *= $u64", "$f32_variable $plus= width.f32($by_f32)", "$float_variable $plus= width.float($by_float)",
    "$int_place $plus= $int", "$int_place $plus= $int", "$f32_place $plus= width.f32($by_f32)",
    "$float_place $plus= width.float($by_float)", "$Keys_place |= $Keys", "$Vec3_place += $Vec3",
    "$1:int, $2:float = $Pair", "$1:f32, $2:f32, $3:f32 = $Vec3", "$1:int = $2:int = $int",
    "$int_variable, $int_place = $int, $int", "$int_place, $int_place = $int_field, $int_field",
    "$Part_place, $Part_place = $Part_field, $Part_field",
    "$1 = $index\n$whole.parts[0], $whole.parts[$1] = $whole.parts[$1], $whole.parts[0]",
    "assign($MutPart, $Part)", "$Ints_variable.append($int)", "$Ints_variable[$index] = $int",
    "$Ints_variable[$index] ^= $int", "$1:int = $Ints_variable.pop()", "$Ints_variable.sort()",
    "$1:Ints = sorted($ints, reverse=$bool)",
    "$Floats_variable.append($float)", "$Floats_variable[$index] = width.float($by_float)",
    "$store.counts.append($int)", "$store.items.append($Part)", "$store.items.append($Part)",
    "$1:int = $store.counts.pop()", "$1:Part = $store.items.pop()", "$store.counts.clear()",
    "$store.counts.resize($count + 2)", "$store.items.resize($count + 9)", "$any_call", "$any_call",
    '$1:f32: f32 = width.f32($real)', "$1:float: float = width.float($small)",
    "$Parts_variable.append(Part($int))", "$Ints_variable.reverse()", "$Ints_variable.insert($index, $int)",
    "$Ints_variable += [$int]", "$Ints_variable[0], $Ints_variable[$index] = $int, $Ints_variable[0]",
    "$1:int, ($2:float, $3:Team) = $int, ($float, $Team)", "$1:int, $2:float = $Entry",
    "$whole.parts = ($Part, $Part, $Part)", "$whole.numbers = ($int, $int, $int, $int)",
    "$1:Part = $Part_field\n$Part_place = $Part", "$1:MutPart = $Part_place\n$Part_place = $Part\n$1.key += 1",
    "$Part_variable, $Part_place = $Part_field, $Part", "$int_place = $int_variable = $int",
    "$1:whole = local($Whole)", "$1:whole = $whole if $test else $whole", "assign($whole, $Whole)",
    "$1:Part, $2:Part = $TwoParts", "$Part_place, $Part_place = $TwoParts", "$whole.parts = $whole.parts",
    "$Part_place, $Part_place, $Part_place = $Part_field, $Part_field, $Part_field", "$MutPart.key += $int",
    "$Part_place = $Part_place = $Part", "$Parts_variable[$index] = copy($Part)", "$store.items.clear()",
    "$1 = $whole.parts\n$whole.parts = ($Part, $Part, $Part)\n$2:MutPart = $1[$index]",
    "$1:MutPart = $store.items[len($store.items) - 1]\n$store.items.pop()\n$store.items.append($Part)",
    'assert $test or $test, "it does not hold"',
]  # fmt: skip

COMPOUND_STATEMENTS = [
    "if $test:\n $block",
    "if $test:\n $block\nelse:\n $block",
    "if $test:\n $block\nelif $test:\n $block\nelse:\n $block",
    "if ($1:int := $int) $compare $int:\n $block",
    "if $test:\n $return",
    "if $test and $test:\n raise $error",
    "if $test:\n $jump",
    "$1 = $MaybeInt\nif $1 is not None:\n $2:int = $1 + 0\n $block",
    "for $1:int in range($count):\n $loop_block",
    "for $1:int in range($count):\n $loop_block\nelse:\n $block",
    "for $1:int in range($count, $small % 5, -1):\n $loop_block",
    "for $1:int in range($small % 3, 7, $positive):\n $loop_block",
    "for $1:int in $ints:\n $loop_block",
    "for $1:int, $2:int in enumerate($ints):\n $loop_block",
    "for $1:int, $2:Part in zip($ints, $parts):\n $loop_block",
    "for $1:Part in $parts:\n $loop_block",
    "for $1:MutPart in $mut_parts:\n $loop_block",
    "for $1:f32 in $Vec3:\n $loop_block",
    "$1 = $count\nwhile $1 > 0:\n $1 -= 1\n $loop_block",
    "$1 = 0\nwhile True:\n $1 += 1\n if $1 > 3 or $test:\n  break\n $loop_block",
    "match $int % 4:\n case 0:\n  $block\n case 1 | 2 if $test:\n  $block\n case _:\n  $block",
    "match $Team:\n case Team.RED:\n  $block\n case Team.BLUE:\n  $block",
    "try:\n $block\nexcept Exception:\n $block",
    "try:\n $1:int = $int // ($int & 1)\n $block\nexcept Exception:\n $block",
    "try:\n $any_call\n $block\nexcept Exception:\n $block\nelse:\n $block",
    "try:\n if $test:\n  raise $error\n $block\nexcept Exception:\n $block",
    "try:\n $block\nexcept Exception:\n raise $error",
    "try:\n $block\nfinally:\n $block",
    "try:\n $block\n if $test:\n  $return\nexcept Exception:\n $block\nfinally:\n $block",
    "try:\n $int_place = $int // ($int & 1)\nexcept Exception:\n $block\n raise",
    "for $1:int in range(3):\n try:\n  $int_variable //= $1\n  $loop_block\n except Exception:\n  continue",
    "for $1:int in range(3):\n try:\n  if $test:\n   break\n finally:\n  $block",
    "$1 = $count\nwhile ($1 := $1 - 1) >= 0:\n $loop_block\nelse:\n $block",
    "for $1:int in reversed(range($count)):\n $loop_block",
    "for $1:int, $2:Part in enumerate($parts, $small):\n $loop_block",
    "for $1:Team in ($Team, $Team):\n $loop_block",
    "for $1:Part in $Parts_variable:\n $loop_block",
    "for $1:float in $Floats_variable:\n $loop_block",
    "match $MaybeInt:\n case None:\n  $block\n case 0 | 1:\n  $block",
    # A variable or a list that starts as one kind of number and goes on as another.
    "$1 = 0\nfor $2 in range($count):\n $1 += $float\n$3:float = width.float($1)",
    "$1 = 0\nfor $2 in range($count):\n $1 += $u64\n$3:u64 = width.u64($1)",
    "$1: f32 = 0\nfor $2 in range($count):\n $1 += $f32\n$3:f32 = width.f32($1)",
    "$1 = [0] * 3\nfor $2 in range(3):\n $1[$2] = $float\n$3:Floats = $1",
    "$1 = []\nfor $2 in range(3):\n $1.append($int)\n$3:Ints = $1",
    # A reference that outlives the iteration of the loop that took it, or the block of the buffer that it points into.
    "$1 = None\nfor $2 in range(3):\n for $3 in $parts:\n  if $1 is None or $3.key < $1.key:\n   $1 = $3\n$4:Part = $1",
    "$1:MutPart = local($Part)\nfor $2:int in range(3):\n $1 = lesser($1, local(Part($int)))",
    "$1:Part = $Part\nfor $2:int in range(3):\n $3 = Part($int)\n if $3.key < $1.key:\n  $1 = $3",
    "$1:MutPart = $store.items[0]\nfor $2 in range(20):\n $store.items.append($Part)\n$1.key = $int",
    "$1 = [$Part_place, $Part_place]\n$int_place = $int\n$2:MutPart = $1[$int & 1]",
    # A variable that may have no value.
    "if $test or $test:\n $1 = $int\n$2:int = $1",
]
