package record

import "testing"

func TestSettingKeyCoversItsIdentity(t *testing.T) {
	keys := map[string]string{}
	for name, edit := range map[string]func(*Setting){
		"base":       func(*Setting) {},
		"solver":     func(s *Setting) { s.Solver = "torch" },
		"version":    func(s *Setting) { s.SolverVersion = "1.1" },
		"options":    func(s *Setting) { s.Options = `{"a":1}` },
		"zero gtol":  func(s *Setting) { s.SetValue(ParameterGtol, Value{}) },
		"zero xtol":  func(s *Setting) { s.SetValue(ParameterXtol, Value{}) },
		"a boundary": func(s *Setting) { s.Solver, s.SolverVersion = "scipy1", "" },
	} {
		setting := Setting{Solver: "scipy", SolverVersion: "1"}
		edit(&setting)
		if setting.UpdateKey(); keys[setting.Key] != "" {
			t.Errorf("%s and %s have the same key", name, keys[setting.Key])
		}
		keys[setting.Key] = name
	}
}
