package linesearch

// Options holds the parameters of all searches; each reads those that its Rule lists.
type Options struct {
	C1, C2, Rho float64
	MaxIter     int
	Lookback    int
	AlphaMin    float64
	AlphaTol    float64
	Decay       float64
}

// A Rule is a named kind of search.
type Rule struct {
	Name string
	Doc  string
	Uses []string // grid keys; the others are ignored, and NULL in its runs
	// Untested marks a rule with no decrease test, and so with no rejection rate.
	Untested bool
	// Patient marks a rule that can progress while f is constant, so stall detection waits longer.
	Patient bool
	// Rise is the fraction of |f| by which an accepted step may increase f. A change within it is not
	// progress.
	Rise float64
	// Constant marks a rule that never adjusts its first trial, which is then a number by default.
	Constant bool
	// EqualC allows c1 = c2.
	EqualC bool
	// Find executes one search, beginning at the step length first. If it returns without calling
	// Accept, the step takes the lowest trial that passed the decrease test, or fails.
	// All workers call it concurrently.
	Find func(p *Probe, first float64, o Options)
}

// Rules lists the built-in searches, the default first.
var Rules = []Rule{
	{Name: "wolfe", Doc: "sufficient decrease and the curvature condition",
		Uses: []string{"c1", "c2", "rho", "max_iter"}, Find: searchWolfe},
	{Name: "strong-wolfe", Doc: "sufficient decrease and a small slope, by bracketing and interpolation",
		Uses: []string{"c1", "c2", "max_iter"}, Find: searchStrongWolfe},
	{Name: "armijo", Doc: "shrinks the step by rho until the decrease is sufficient",
		Uses: []string{"c1", "rho", "max_iter"}, Find: searchArmijo},
	{Name: "armijo-interpolated", Doc: "shrinks the step to the minimum of a parabola until the decrease is sufficient",
		Uses: []string{"c1", "max_iter"}, Find: searchArmijoInterpolated},
	{Name: "more-thuente", Doc: "the strong Wolfe search of MINPACK-2",
		Uses: []string{"c1", "c2", "max_iter"}, EqualC: true, Find: searchMoreThuente},
	{Name: "hager-zhang", Doc: "a secant search that uses the approximate Wolfe conditions",
		Uses: []string{"c1", "c2", "max_iter"}, Patient: true, Rise: hzEpsilon, Find: searchHagerZhang},
	{Name: "nonmonotone", Doc: "Armijo backtracking against the maximum of recent values of f",
		Uses: []string{"c1", "rho", "max_iter", "lookback"}, Find: searchNonmonotone},
	{Name: "damped", Doc: "shrinks the step by rho until f decreases",
		Uses: []string{"rho", "max_iter", "alpha_min"}, Find: searchDamped},
	{Name: "golden", Doc: "the exact search, by golden section",
		Uses: []string{"max_iter", "alpha_tol"}, Untested: true, Find: searchGolden},
	{Name: "fixed", Doc: "accepts its first trial without a test",
		Uses: []string{"decay"}, Untested: true, Patient: true, Constant: true, Find: searchFixed},
}
