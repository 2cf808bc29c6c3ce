package problems

// mghBuiltins are the problems of Moré, Garbow and Hillstrom, "Testing unconstrained
// optimization software", ACM TOMS 7(1), 1981, in the paper's order. Minima that the paper
// gives to six digits were refined by Newton's method in 60-digit arithmetic.
var mghBuiltins = []builtin{{
	name: "rosenbrock", description: "a curved, narrow valley",
	dim: 2, start: repeatValues(-1.2, 1), minimum: useConstantMinimum(0), defineResiduals: rosenbrockTerms, setFunctions: rosenbrockDirect,
}, {
	name: "freudenstein-roth", description: "two cubics, with a local minimum at 48.98",
	dim: 2, start: repeatValues(0.5, -2), minimum: useConstantMinimum(0), defineResiduals: freudensteinRoth,
}, {
	name: "powell-badly-scaled", description: "a minimum near (1e-5, 9)",
	dim: 2, start: repeatValues(0, 1), minimum: useConstantMinimum(0), defineResiduals: powellBadlyScaled,
}, {
	name: "brown-badly-scaled", description: "a minimum at (1e6, 2e-6)",
	dim: 2, start: repeatValues(1), minimum: useConstantMinimum(0), defineResiduals: brownBadlyScaled,
}, {
	name: "beale", description: "flat valleys between steep walls",
	dim: 2, start: repeatValues(1), minimum: useConstantMinimum(0), defineResiduals: bealeTerms,
}, {
	name: "jennrich-sampson", description: "exponentials, with a plateau at 2020",
	dim: 2, start: repeatValues(0.3, 0.4), minimum: useConstantMinimum(124.36218235561485), defineResiduals: jennrichSampson,
}, {
	name: "helical-valley", description: "a valley that winds around an axis",
	dim: 3, start: repeatValues(-1, 0, 0), minimum: useConstantMinimum(0), defineResiduals: helicalValley,
}, {
	name: "bard", description: "a rational fit to 15 points",
	dim: 3, start: repeatValues(1), minimum: useConstantMinimum(0.008214877306578975), defineResiduals: bard,
}, {
	name: "gaussian", description: "a bell curve fitted to 15 points",
	dim: 3, start: repeatValues(0.4, 1, 0), minimum: useConstantMinimum(1.127932769618648e-08), defineResiduals: gaussianTerms,
}, {
	name: "meyer", description: "a badly scaled thermistor fit",
	dim: 3, start: repeatValues(0.02, 4000, 250), minimum: useConstantMinimum(87.94585517085112), defineResiduals: meyer,
}, {
	name: "gulf", description: "a Weibull curve fitted to 99 points",
	dim: 3, start: repeatValues(5, 2.5, 0.15), minimum: useConstantMinimum(0), defineResiduals: gulf,
}, {
	name: "box-3d", description: "a difference of decays, with a line of minima",
	dim: 3, start: repeatValues(0, 10, 20), minimum: useConstantMinimum(0), defineResiduals: box3D,
}, {
	name: "powell-singular", description: "a Hessian that is singular at the minimum",
	dim: 4, start: repeatValues(3, -1, 0, 1), minimum: useConstantMinimum(0), defineResiduals: powellSingular,
}, {
	name: "wood", description: "two coupled valleys and a saddle",
	dim: 4, start: repeatValues(-3, -1), minimum: useConstantMinimum(0), defineResiduals: wood,
}, {
	name: "kowalik-osborne", description: "a rational fit to enzyme reaction rates",
	dim: 4, start: repeatValues(0.25, 0.39, 0.415, 0.39),
	minimum: useConstantMinimum(0.00030750560384923745), defineResiduals: kowalikOsborne,
}, {
	name: "brown-dennis", description: "residuals that stay large at the minimum",
	dim: 4, start: repeatValues(25, 5, -5, -1), minimum: useConstantMinimum(85822.20162635634), defineResiduals: brownDennis,
}, {
	name: "osborne-1", description: "two decays fitted to 33 points",
	dim: 5, start: repeatValues(0.5, 1.5, -1, 0.01, 0.02),
	minimum: useConstantMinimum(5.464894697482907e-05), defineResiduals: osborne1,
}, {
	name: "biggs-exp6", description: "three decays, with a saddle at 0.005656",
	dim: 6, start: repeatValues(1, 2, 1, 1, 1, 1), minimum: useConstantMinimum(0), defineResiduals: biggsExp6,
}, {
	name: "osborne-2", description: "a decay and three bells fitted to 65 points",
	dim: 11, start: repeatValues(1.3, 0.65, 0.65, 0.7, 0.6, 3, 5, 7, 2, 4.5, 5.5),
	minimum: useConstantMinimum(0.040137736293547735), defineResiduals: osborne2,
}, {
	name: "watson", description: "a polynomial fitted to a differential equation",
	dim: 9, sizes: dimRange{2, 31, 1}, start: repeatValues(0), defineResiduals: watson,
	minimum: useMinimumTable(map[int]float64{6: 0.0022876700535524363, 9: 1.39976013809902e-06, 12: 4.722381105891757e-10}),
}, {
	name: "extended-rosenbrock", description: "rosenbrock on each pair of variables",
	dim: 10, sizes: dimRange{2, maxSparseDim, 2}, start: repeatValues(-1.2, 1),
	minimum: useConstantMinimum(0), defineResiduals: rosenbrockTerms, setFunctions: rosenbrockDirect,
}, {
	name: "extended-powell", description: "powell-singular on each four variables",
	dim: 12, sizes: dimRange{4, maxSparseDim, 4}, start: repeatValues(3, -1, 0, 1),
	minimum: useConstantMinimum(0), defineResiduals: powellSingular,
}, {
	name: "penalty-1", description: "a weak pull against a spherical penalty",
	dim: 10, sizes: anySparseDim, start: func(j, _ int) float64 { return float64(j) },
	minimum: useMinimumFormula(computePenalty1Minimum), defineResiduals: penalty1,
}, {
	name: "penalty-2", description: "exponentials against an ellipsoidal penalty",
	dim: 10, sizes: dimRange{1, 3000, 1}, start: repeatValues(0.5), defineResiduals: penalty2, // f overflows near n = 3600
	minimum: useMinimumTable(map[int]float64{4: 9.376293007355442e-06, 10: 0.00029366053745674594}),
}, {
	name: "variably-dimensioned", description: "a bowl with one steep quartic direction",
	dim: 10, sizes: anySparseDim, start: func(j, n int) float64 { return float64(n-j) / float64(n) },
	minimum: useConstantMinimum(0), defineResiduals: variablyDimensioned,
}, {
	name: "trigonometric", description: "sines and cosines, with many local minima",
	dim: 10, sizes: anySparseDim, start: func(_, n int) float64 { return 1 / float64(n) },
	minimum: useConstantMinimum(0), defineResiduals: trigonometric,
}, {
	name: "brown-almost-linear", description: "linear equations and one product",
	dim: 10, sizes: dimRange{1, maxCoupledDim, 1}, start: repeatValues(0.5),
	minimum: useConstantMinimum(0), defineResiduals: brownAlmostLinear,
}, {
	name: "discrete-boundary-value", description: "a boundary value problem on a mesh",
	dim: 10, sizes: anySparseDim, start: getMeshParabola, minimum: useConstantMinimum(0), defineResiduals: discreteBoundaryValue,
}, {
	name: "discrete-integral-equation", description: "an integral equation on a mesh",
	dim: 10, sizes: dimRange{1, maxCoupledDim, 1}, start: getMeshParabola,
	minimum: useConstantMinimum(0), defineResiduals: discreteIntegralEquation,
}, {
	name: "broyden-tridiagonal", description: "quadratic equations in three neighbours",
	dim: 10, sizes: anySparseDim, start: repeatValues(-1), minimum: useConstantMinimum(0), defineResiduals: broydenTridiagonal,
}, {
	name: "broyden-banded", description: "cubic equations in seven neighbours",
	dim: 10, sizes: anySparseDim, start: repeatValues(-1), minimum: useConstantMinimum(0), defineResiduals: broydenBanded,
}, {
	name: "linear-full-rank", description: "linear least squares of full rank",
	dim: 10, sizes: anySparseDim, start: repeatValues(1), defineResiduals: linearFullRank,
	minimum: useLinearMinimum(func(m, n float64) float64 { return m - n }),
}, {
	name: "linear-rank-1", description: "linear least squares of rank 1",
	dim: 10, sizes: anySparseDim, start: repeatValues(1), defineResiduals: linearRank1,
	minimum: useLinearMinimum(func(m, _ float64) float64 { return m * (m - 1) / (2 * (2*m + 1)) }),
}, {
	name: "linear-rank-1-zero-ends", description: "rank 1, with zero outer rows and columns",
	dim: 10, sizes: dimRange{3, maxSparseDim, 1}, start: repeatValues(1), defineResiduals: linearRank1ZeroEnds,
	minimum: useLinearMinimum(func(m, _ float64) float64 { return (m*m + 3*m - 6) / (2 * (2*m - 3)) }),
}, {
	name: "chebyquad", description: "nodes for equal-weight quadrature",
	dim: 8, sizes: dimRange{1, maxCoupledDim, 1}, start: getMeshPoint, defineResiduals: chebyquad,
	// For n = 10 the paper's 6.50395e-3 is a local minimum; this is the lowest one known.
	minimum: useMinimumTable(map[int]float64{
		1: 0, 2: 0, 3: 0, 4: 0, 5: 0, 6: 0, 7: 0, 8: 0.0035168737256779316, 9: 0, 10: 0.004772713696375349,
	}),
}}
