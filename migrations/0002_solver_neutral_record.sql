-- Format 2 only adds and renames columns, so the migration copies no table. To read format 1
-- without migrating it, store/format.go emulates these columns and creates these views as TEMP views.

DROP VIEW sweeps;
DROP VIEW sweep_runs;
DROP VIEW runs;
DROP VIEW steps;
DROP VIEW trials;

ALTER TABLE sweep_rows ADD COLUMN kind TEXT NOT NULL DEFAULT 'grid';
ALTER TABLE sweep_rows ADD COLUMN parent_sweep_id INTEGER;
ALTER TABLE sweep_rows ADD COLUMN arguments TEXT NOT NULL DEFAULT '[]'; -- JSON array; resumes the sweep
ALTER TABLE sweep_rows ADD COLUMN run_id_limit INTEGER; -- exclusive upper bound of the reserved run ids
ALTER TABLE sweep_rows ADD COLUMN host TEXT;            -- of the process that wrote heartbeat_at
ALTER TABLE sweep_rows ADD COLUMN pid INTEGER;
ALTER TABLE sweep_rows ADD COLUMN start_ticks INTEGER;
ALTER TABLE sweep_rows ADD COLUMN heartbeat_at INTEGER; -- Unix time
ALTER TABLE sweep_rows ADD COLUMN resumed_at REAL;      -- when that process began
ALTER TABLE sweep_rows ADD COLUMN resumed_run_count INTEGER;
ALTER TABLE sweep_rows ADD COLUMN race TEXT;            -- JSON history of a tune; contains no ids
UPDATE sweep_rows SET run_id_limit = first_run + cells, heartbeat_at = 0; -- no writer of format 1 can continue

ALTER TABLE members ADD COLUMN parent_run_id INTEGER; -- a member of the parent sweep

ALTER TABLE problem_rows RENAME COLUMN folder TO directory;
ALTER TABLE problem_rows ADD COLUMN precision_relative REAL NOT NULL DEFAULT 0; -- of f; 0 for float64
ALTER TABLE problem_rows ADD COLUMN precision_absolute REAL NOT NULL DEFAULT 0;
ALTER TABLE problem_rows ADD COLUMN code_revision TEXT NOT NULL DEFAULT '';     -- of code that key does not cover

-- The defaults describe the settings of format 1.
ALTER TABLE settings ADD COLUMN solver TEXT DEFAULT 'builtin';
ALTER TABLE settings ADD COLUMN solver_version TEXT DEFAULT '1';
ALTER TABLE settings ADD COLUMN options TEXT DEFAULT '{}';
ALTER TABLE settings ADD COLUMN solver_definition TEXT DEFAULT ''; -- JSON; rebuilds an external solver
ALTER TABLE settings ADD COLUMN x_scale TEXT DEFAULT 'none';
ALTER TABLE settings ADD COLUMN f_scale TEXT DEFAULT 'none';
ALTER TABLE settings ADD COLUMN safeguards INTEGER DEFAULT 1;

-- A run that is recomputed while another sweep contains it gets the next revision, and only the
-- highest revision is reused. A tracked run is never reused: its revision is a negative hash of its
-- sweep's fingerprint and its cell.
ALTER TABLE run_rows ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE run_rows ADD COLUMN alpha_relative INTEGER NOT NULL DEFAULT 0;
ALTER TABLE run_rows ADD COLUMN stop_reason TEXT;
ALTER TABLE run_rows ADD COLUMN suspect_variables TEXT;
ALTER TABLE run_rows ADD COLUMN remaining_decrease REAL;
ALTER TABLE run_rows ADD COLUMN scaling_ratio REAL;
ALTER TABLE run_rows ADD COLUMN scaling_variables TEXT;
UPDATE run_rows SET stop_reason = CASE WHEN outcome = 'converged' THEN 'gtol' WHEN outcome != 'error' THEN CASE message
    WHEN 'x changed by less than xtol' THEN 'xtol'
    WHEN 'f changed by less than ftol' THEN 'ftol'
    WHEN 'the slope along −g is zero' THEN 'zero_slope'
    WHEN 'no step can lower f beyond rounding' THEN 'rounding'
    WHEN 'rounding hides the gradient from finite differences' THEN 'difference_rounding'
    WHEN 'neither f nor the gradient falls any more' THEN 'no_progress'
    WHEN 'no trial passed within max_iter' THEN 'max_iter'
    WHEN 'f does not fall where the gradient says that it does' THEN 'contradiction'
    WHEN 'the search gave up with no trial to take' THEN 'no_trial'
    WHEN 'f falls without bound' THEN 'unbounded'
    WHEN 'the slope along −g overflows' THEN 'slope_overflow'
    WHEN 'f is not finite at the start' THEN 'nonfinite_value'
    WHEN 'f is not finite after the step' THEN 'nonfinite_value'
    WHEN 'the gradient is not finite at the start' THEN 'nonfinite_gradient'
    WHEN 'the gradient is not finite' THEN 'nonfinite_gradient' END END;
DROP INDEX run_identity;
CREATE UNIQUE INDEX run_identity ON run_rows (start_id, setting_id, revision);

ALTER TABLE step_rows RENAME COLUMN place TO value_offset;
ALTER TABLE step_rows ADD COLUMN step_length;

-- The views use only SQL that SQLite 3.26 has. Float columns are stored without a type, because REAL
-- affinity would store -0 as 0; CAST declares the type of the view's column and preserves the sign.

-- A running sweep whose heartbeat is older than store's heartbeatTimeout was killed.
-- A Reader replaces this test with one that also checks the process.
CREATE VIEW sweeps AS
SELECT sweep_id, name, grid, started_at, finished_at,
       CAST(CASE WHEN status = 'running' AND heartbeat_at < strftime('%s', 'now') - 120 THEN 'interrupted'
            ELSE status END AS TEXT) AS status,
       CAST((SELECT count(*) FROM members m WHERE m.sweep_id = s.sweep_id) AS INTEGER) AS runs,
       version, cells AS planned_runs, grid_path, overrides, notes, kind, parent_sweep_id
FROM sweep_rows s;

CREATE VIEW sweep_runs AS SELECT sweep_id, run_id, parent_run_id FROM members;

-- LEFT JOIN lets SQLite omit the tables that a query does not use. A parameter that is a word or a
-- number is formatted by the client's own SQLite, so that it equals a numeric literal converted to TEXT.
CREATE VIEW runs AS
SELECT run_id, problem, dim, initial_point, method, search, c1, c2, rho, max_iter,
       CAST(CASE WHEN alpha_init = CAST(alpha_init AS INTEGER) THEN CAST(alpha_init AS INTEGER) ELSE alpha_init END AS TEXT) AS alpha_init,
       growth, memory, beta, beta2, cg_formula,
       CAST(restart AS TEXT) AS restart,
       lookback, alpha_min, alpha_tol, decay, max_steps, gtol, xtol, ftol, max_evals, timeout,
       CAST(CASE WHEN gradient = 'exact' AND differenced THEN 'central' ELSE gradient END AS TEXT) AS gradient,
       CAST(CASE WHEN fd_step = CAST(fd_step AS INTEGER) THEN CAST(fd_step AS INTEGER) ELSE fd_step END AS TEXT) AS fd_step,
       noise, repeat, CAST(l2 AS REAL) AS l2, standardize, CAST(condition AS REAL) AS condition, constants,
       outcome, CAST(outcome = 'converged' AS INTEGER) AS converged, message, steps, trials, rejected,
       CAST(CASE WHEN tested THEN 1.0 * rejected / trials END AS REAL) AS rejection_rate,
       CAST(CASE WHEN NOT tested OR trials = 0 THEN NULL
            WHEN 10 * rejected < trials THEN 'low'
            WHEN 10 * rejected > 3 * trials THEN 'high'
            ELSE 'healthy' END AS TEXT) AS health,
       backtracked_steps, f_evals, g_evals, h_evals, max_iter_hits, fallbacks,
       CAST(f_start AS REAL) AS f_start, CAST(f_final AS REAL) AS f_final, CAST(f_final - f_min AS REAL) AS f_gap,
       CAST(grad_norm AS REAL) AS grad_norm, x_final, CAST(seconds AS REAL) AS seconds,
       difference_evals, skipped_updates, restarts, hessian_shifts,
       nonfinite_trials, failed_searches, first_accepted, short_steps, tiny_steps, contradictions, rounded_searches,
       CAST(mean_alpha AS REAL) AS mean_alpha, CAST(reached_alpha AS REAL) AS reached_alpha, needed_iter,
       CAST(CASE depth WHEN 0 THEN 'runs' WHEN 1 THEN 'steps' ELSE 'trials' END AS TEXT) AS record,
       problem_id, start_id, setting_id,
       solver, solver_version, options, x_scale, f_scale, safeguards, alpha_relative, stop_reason,
       suspect_variables, remaining_decrease, scaling_ratio, scaling_variables,
       CAST(CASE WHEN typeof(alpha_init) != 'text' THEN alpha_init END AS REAL) AS alpha_init_value,
       CAST(CASE WHEN typeof(restart) != 'text' THEN restart END AS REAL) AS restart_value,
       CAST(CASE WHEN typeof(fd_step) != 'text' THEN fd_step END AS REAL) AS fd_step_value
FROM run_rows
LEFT JOIN settings USING (setting_id)
LEFT JOIN starts USING (start_id)
LEFT JOIN problem_rows USING (problem_id);

-- CROSS JOIN fixes the join order: from a run to its range of steps, and from a step to its trials.
CREATE VIEW steps AS
SELECT run_id, step, CAST(alpha AS REAL) AS alpha, CAST(slope AS REAL) AS slope, CAST(f AS REAL) AS f,
       CAST(s.grad_norm AS REAL) AS grad_norm, h.trials, h.rejected, h.f_evals, h.g_evals, hit_max_iter, fallback,
       CAST(step_length AS REAL) AS step_length
FROM run_rows r
CROSS JOIN ordinals ON step <= r.steps
CROSS JOIN step_rows s ON step_id = first_step + step - 1
LEFT JOIN shapes h USING (shape_id)
WHERE depth >= 1;

-- b is the block that holds a trial's f. Its alpha and slope are nearly always in the same block, and
-- the join is far cheaper than a subquery, which reopens its cursor for each row.
CREATE VIEW trials AS
SELECT run_id, step, trial,
    CAST(CASE WHEN alpha_at IS NULL THEN coalesce(t.alpha, s.alpha)
        WHEN first_block + ((value_offset + alpha_at) >> 4) = b.block THEN CASE (value_offset + alpha_at) & 15
            WHEN 0 THEN b.n0 WHEN 1 THEN b.n1 WHEN 2 THEN b.n2 WHEN 3 THEN b.n3 WHEN 4 THEN b.n4 WHEN 5 THEN b.n5
            WHEN 6 THEN b.n6 WHEN 7 THEN b.n7 WHEN 8 THEN b.n8 WHEN 9 THEN b.n9 WHEN 10 THEN b.n10 WHEN 11 THEN b.n11
            WHEN 12 THEN b.n12 WHEN 13 THEN b.n13 WHEN 14 THEN b.n14 WHEN 15 THEN b.n15 END
        ELSE (SELECT CASE (value_offset + alpha_at) & 15
            WHEN 0 THEN n0 WHEN 1 THEN n1 WHEN 2 THEN n2 WHEN 3 THEN n3 WHEN 4 THEN n4 WHEN 5 THEN n5
            WHEN 6 THEN n6 WHEN 7 THEN n7 WHEN 8 THEN n8 WHEN 9 THEN n9 WHEN 10 THEN n10 WHEN 11 THEN n11
            WHEN 12 THEN n12 WHEN 13 THEN n13 WHEN 14 THEN n14 WHEN 15 THEN n15 END
            FROM numbers WHERE block = first_block + ((value_offset + alpha_at) >> 4)) END AS REAL) AS alpha,
    CAST(CASE WHEN f_at IS NULL THEN f ELSE CASE (value_offset + f_at) & 15
            WHEN 0 THEN b.n0 WHEN 1 THEN b.n1 WHEN 2 THEN b.n2 WHEN 3 THEN b.n3 WHEN 4 THEN b.n4 WHEN 5 THEN b.n5
            WHEN 6 THEN b.n6 WHEN 7 THEN b.n7 WHEN 8 THEN b.n8 WHEN 9 THEN b.n9 WHEN 10 THEN b.n10 WHEN 11 THEN b.n11
            WHEN 12 THEN b.n12 WHEN 13 THEN b.n13 WHEN 14 THEN b.n14 WHEN 15 THEN b.n15 END END AS REAL) AS f,
    CAST(CASE WHEN slope_at IS NULL THEN NULL
        WHEN first_block + ((value_offset + slope_at) >> 4) = b.block THEN CASE (value_offset + slope_at) & 15
            WHEN 0 THEN b.n0 WHEN 1 THEN b.n1 WHEN 2 THEN b.n2 WHEN 3 THEN b.n3 WHEN 4 THEN b.n4 WHEN 5 THEN b.n5
            WHEN 6 THEN b.n6 WHEN 7 THEN b.n7 WHEN 8 THEN b.n8 WHEN 9 THEN b.n9 WHEN 10 THEN b.n10 WHEN 11 THEN b.n11
            WHEN 12 THEN b.n12 WHEN 13 THEN b.n13 WHEN 14 THEN b.n14 WHEN 15 THEN b.n15 END
        ELSE (SELECT CASE (value_offset + slope_at) & 15
            WHEN 0 THEN n0 WHEN 1 THEN n1 WHEN 2 THEN n2 WHEN 3 THEN n3 WHEN 4 THEN n4 WHEN 5 THEN n5
            WHEN 6 THEN n6 WHEN 7 THEN n7 WHEN 8 THEN n8 WHEN 9 THEN n9 WHEN 10 THEN n10 WHEN 11 THEN n11
            WHEN 12 THEN n12 WHEN 13 THEN n13 WHEN 14 THEN n14 WHEN 15 THEN n15 END
            FROM numbers WHERE block = first_block + ((value_offset + slope_at) >> 4)) END AS REAL) AS slope,
    verdict
FROM run_rows r
CROSS JOIN ordinals ON step <= r.steps
CROSS JOIN step_rows s ON step_id = first_step + step - 1
CROSS JOIN shape_trials t USING (shape_id)
LEFT JOIN numbers b ON b.block = first_block + ((value_offset + f_at) >> 4)
WHERE depth = 2;
