"""Numbers printed in Nazari, Oroojlooy, Snyder and Takáč, NeurIPS 2018 (arXiv 1802.04240)."""

from vrp_kit.cvrp.instance import Instance

SIZES = (10, 20, 50, 100)

# Mean tour length by the number of cities.
TABLE_1 = {
    "This model": {20: 3.97, 50: 6.08, 100: 8.44},
    "Pointer-RL": {20: 3.96, 50: 6.05, 100: 8.45},
    "Optimal": {20: 3.84, 50: 5.70, 100: 7.77},
}

# Mean length, standard deviation and seconds an instance, at each of SIZES.
TABLE_2 = {
    "RL-Greedy":    [(4.84, .85, .049), (6.59, .89, .105), (11.39, 1.31, .156), (17.23, 1.97, .321)],
    "RL-BS(5)":     [(4.72, .83, .061), (6.45, .87, .135), (11.22, 1.29, .208), (17.04, 1.93, .390)],
    "RL-BS(10)":    [(4.68, .82, .072), (6.40, .86, .162), (11.15, 1.28, .232), (16.96, 1.92, .445)],
    "CW-Greedy":    [(5.06, .85, .002), (7.22, .90, .011), (12.85, 1.33, .052), (19.72, 1.92, .186)],
    "CW-Rnd(5,5)":  [(4.86, .82, .016), (6.89, .84, .053), (12.35, 1.27, .217), (19.09, 1.85, .735)],
    "CW-Rnd(10,10)": [(4.8, .82, .079), (6.81, .82, .256), (12.25, 1.25, .903), (18.96, 1.85, 3.171)],
    "SW-Basic":     [(5.42, .95, .001), (7.59, .93, .006), (13.61, 1.23, .096), (21.01, 1.51, 1.341)],
    "SW-Rnd(5)":    [(5.07, .87, .004), (7.17, .85, .029), (13.09, 1.12, .472), (20.47, 1.41, 6.32)],
    "SW-Rnd(10)":   [(5.00, .87, .008), (7.08, .84, .062), (12.96, 1.12, .988), (20.33, 1.39, 12.443)],
    "OR-Tools":     [(4.67, .81, .004), (6.43, .86, .010), (11.31, 1.29, .053), (17.16, 1.88, .231)],
    "Optimal":      [(4.55, .78, .029), (6.10, .79, 102.8)],
    "RL-SD-Greedy": [(4.80, .83, .059), (6.51, .84, .107), (11.32, 1.27, .176), (17.12, 1.90, .310)],
    "RL-SD-BS(5)":  [(4.69, .80, .063), (6.40, .85, .145), (11.14, 1.25, .226), (16.94, 1.88, .401)],
    "RL-SD-BS(10)": [(4.65, .79, .074), (6.34, .80, .155), (11.08, 1.24, .250), (16.86, 1.87, .477)],
}  # fmt: skip

# The worked example of split delivery. The paper's customer i is row i + 1 here.
TABLE_4_INSTANCE = Instance(
    list(zip(
        [0.204, 0.253, 0.289, 0.132, 0.050, 0.780, 0.014, 0.624, 0.707, 0.396, 0.468],
        [0.091, 0.720, 0.725, 0.131, 0.609, 0.549, 0.920, 0.655, 0.311, 0.749, 0.579],
        strict=True,
    )),
    [0, 5, 6, 3, 1, 9, 8, 9, 8, 7, 7],
    capacity=20,
    name="Table 4",
)  # fmt: skip
TABLE_4 = {"RL-SD-Greedy": 5.420, "RL-SD-BS(5)": 5.386, "RL-SD-BS(10)": 5.333, "Optimal": 6.037}

# Mean demand served in the stochastic problem.
TABLE_5 = {"Random": 24.83, "Largest-Demand": 75.11, "Max-Reachable": 88.60, "A3C": 112.21}


def table_2(row: str, size: int) -> tuple[float | None, float | None, float | None]:
    """One cell. Our near-optimal reference at 20 customers stands beside the paper's optimum."""
    cells = TABLE_2.get("Optimal" if row == "Near-optimal" else row, [])
    return dict(zip(SIZES, cells, strict=False)).get(size, (None, None, None))
