package record

// A RunSpec holds the inputs of one run. Start.Key and Setting.Key together are its identity.
type RunSpec struct {
	Start   *Start
	Setting *Setting
	Depth   Depth
}

// A Problem is the stored description of an objective. Problems with equal keys are one problem.
type Problem struct {
	Key, Name   string
	Renamed     bool // Name has a suffix that distinguishes it from another problem of its grid
	Dim         int
	L2          *float64
	Standardize *bool
	Condition   *float64
	Constants   *string // JSON
	Minimum     *float64
	Precision   Precision
	Revision    string  // identifies the code outside Key, such as an executable on PATH
	Differenced bool    // the objective has no gradient, so finite differences are used
	Definition  *string // JSON from which the problem can be rebuilt
	Directory   string  // base of the relative paths in Definition
}

// A Precision bounds the rounding error of f by Relative·|f| + Absolute. The zero value means float64.
type Precision struct{ Relative, Absolute float64 }

// A Start is a problem with an initial point. Starts with equal keys are one start.
type Start struct {
	Key     string
	Problem *Problem
	Point   []float64
}

// A Depth selects how much of a run is stored.
type Depth int64

// The depths. Each includes those before it.
const (
	DepthRuns Depth = iota
	DepthSteps
	DepthTrials
)

// DepthNames maps each Depth to its value of the grid key record.
var DepthNames = []string{"runs", "steps", "trials"}
