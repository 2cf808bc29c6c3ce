package external

import (
	"strings"

	"github.com/stepsweep/stepsweep/record"
)

// formatScalingCode returns Python that replaces the solver with one that applies the setting's
// x_scale and f_scale. It has only the lines that the setting needs, and is empty if nothing is
// scaled. It measures the factors itself, so that it stays valid when the data change.
// ok is false if there is no such code for the setting.
func formatScalingCode(setting *record.Setting) (code string, ok bool) {
	xScale, scalesF := setting.GetWord(record.ParameterXScale), setting.GetWord(record.ParameterFScale) == "start"
	options := DecodeOptions(setting)
	switch {
	case setting.Solver == Torch && !scalesF:
		code = torchScalingCode
	case setting.Solver == SciPy && !GetTraits(setting).UsesHessian && options["constraints"] == nil:
		code = formatSciPyScalingCode(setting)
	default:
		return "", false
	}
	factors := "scale = np.where(x0 == 0, 1, abs(x0))"
	switch {
	case xScale == "curvature":
		factors += "\n" + curvatureCode
	case xScale == "start":
	case scalesF:
		factors = "scale = np.ones(x0.size)"
	default:
		return "", true
	}
	if options["dtype"] != nil { // the differences must exceed the rounding error of float32
		factors = strings.ReplaceAll(factors, "1e-8", "1e-4")
	}
	if scalesF {
		factors = "unit = abs(f(x0)) or 1\n" + factors
	}
	code = strings.Replace(code, "FACTORS", strings.ReplaceAll(factors, "\n", "\n    "), 1)
	if !scalesF {
		code = strings.NewReplacer(" / unit", "", " * unit", "").Replace(code)
	}
	return code, true
}

// curvatureCode refines scale from the function f and the array x0.
const curvatureCode = `h, f0, i = 1e-4 * scale, f(x0), np.arange(x0.size)
for _ in range(5):  # second differences d, with steps h that make them 1e-8 of f
    d = 1e-300 + abs(np.ravel([f(x0 + h * (i == j)) + f(x0 - h * (i == j)) - 2*f0 for j in i]))
    s, h = h / np.sqrt(d / unit), h * np.fmax(1e-3, np.minimum(1e3, (1e-8 * (abs(f0) or 1))**0.5 / d**0.5))
scale = np.where((d > 1e-300) & (s > 0), s, scale)`

// torchScalingCode scales the gradient and the steps, so the model's parameters keep their units.
const torchScalingCode = `import numpy as np, torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters
def measure_scale(parameters, closure):
    start = parameters_to_vector(parameters).detach()
    f = lambda x: vector_to_parameters(start.new_tensor(x), parameters) or closure().item()
    x0 = start.cpu().double().numpy()
    FACTORS
    vector_to_parameters(start, parameters)
    return start.new_tensor(scale)
class LBFGS(torch.optim.LBFGS):  # construct this in place of torch.optim.LBFGS
    def step(self, closure):
        self.scale = self.scale if hasattr(self, "scale") else measure_scale(self._params, closure)
        return super().step(closure)
    def _gather_flat_grad(self): return super()._gather_flat_grad() * self.scale
    def _add_grad(self, alpha, direction): super()._add_grad(alpha, direction * self.scale)`

func formatSciPyScalingCode(setting *record.Setting) string {
	hasGradient := setting.GetWord(record.ParameterGradient) == GradientExact
	var lines []string
	addIf := func(condition bool, text string) {
		if condition {
			lines = append(lines, text)
		}
	}
	addIf(true, `import numpy as np, scipy.optimize
def minimize(fun, x0, args=(), method=None, jac=None, callback=None, **keywords):  # call this in place of SciPy's
    x0, args = np.ravel(x0).astype(float), args if isinstance(args, tuple) else (args,)
    f = lambda x: fun(x, *args)[0] if jac is True else fun(x, *args)
    FACTORS`)
	addIf(GetTraits(setting).SupportsBounds, `    if (b := keywords.get("bounds")) is not None:
        b = np.c_[b.lb, b.ub] if hasattr(b, "lb") else np.array(b, float)
        keywords["bounds"] = np.where(np.isnan(b), [-np.inf, np.inf], b) / scale[:, None]`)
	addIf(true, `    keywords["callback"] = callback and (lambda z: callback(z * scale))`)
	addIf(hasGradient, `    both = lambda x: fun(x, *args) if jac is True else (fun(x, *args), jac(x, *args))
    scaled = lambda z: [v * s / unit for v, s in zip(both(z * scale), (1, scale))]
    r = scipy.optimize.minimize(scaled, x0 / scale, (), method, True, **keywords)`)
	addIf(!hasGradient, `    r = scipy.optimize.minimize(lambda z: f(z * scale) / unit, x0 / scale, (), method, jac, **keywords)`)
	addIf(true, `    r.x, r.fun = r.x * scale, r.fun * unit`)
	addIf(!GetTraits(setting).IsDerivativeFree, `    r.jac = r.jac / scale * unit`)
	method := setting.GetWord(record.ParameterMethod)
	addIf(method == "bfgs", `    r.hess_inv = r.hess_inv * np.outer(scale, scale) / unit`)
	addIf(method == "lbfgs", `    r.hess_inv = None  # it refers to the scaled variables`)
	addIf(true, `    return r`)
	return strings.Join(lines, "\n")
}
