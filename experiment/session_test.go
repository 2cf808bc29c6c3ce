package experiment

import (
	"fmt"
	"testing"

	"github.com/stepsweep/stepsweep/record"
)

func TestSessionCapsReusesAndResumes(t *testing.T) {
	sweep := Sweep{DB: newDB(t), Grid: "problem = 'rosenbrock'\nrho = [0.3, 0.5, 0.7]"}
	mustRun(t, Sweep{DB: sweep.DB, Grid: "problem = 'rosenbrock'\nrho = 0.7"})
	executeBatches := func(expected string) {
		t.Helper()
		plan, err := sweep.BuildSpace(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer plan.Close()
		session, err := OpenSession(t.Context(), sweep, plan, "seed 1")
		if err != nil {
			t.Fatal(err)
		}
		space := plan.ListSpaces()[0]
		var log []string
		for _, c := range []struct {
			rho       float64
			evalLimit int
		}{{0.3, 10}, {0.3, 8}, {0.5, 10}, {0.5, 100_000}, {0.5, 10}, {0.7, 10}} {
			setting, _ := space.BuildSetting(map[string]record.Value{"rho": {Number: c.rho}})
			job, _ := space.NewJob(space.GetInstance(0), setting)
			results, err := session.ExecuteJobs(t.Context(), []Request{{job, c.evalLimit}})
			if err != nil {
				t.Fatal(err)
			}
			log = append(log, fmt.Sprint(results[0].Outcome, ":", results[0].Reused))
		}
		if _, err := session.Close(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		assertEqual(t, log, expected)
		assertEqual(t, queryRows(t, sweep.DB, `SELECT rho, coalesce(stop_reason = 'capped', 0), max_evals FROM sweep_runs JOIN runs USING (run_id)
			WHERE sweep_id = 2 ORDER BY rho`), "0.3 1 <nil>|0.5 0 <nil>|0.7 0 <nil>")
		assertEqual(t, queryRows(t, sweep.DB, "SELECT kind, status, runs FROM sweeps"), "grid finished 1|tune finished 3")
	}
	executeBatches("[max_evals:false max_evals:true max_evals:false converged:false converged:true converged:true]")
	executeBatches("[max_evals:true max_evals:true converged:true converged:true converged:true converged:true]")
	assertEqual(t, mustRun(t, sweep).Made, "1") // a grid does not reuse the capped run
}
