package dataset

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestLIBSVM(t *testing.T) {
	for text, base := range map[string]int{
		"+1 1:0.5 3:2 \n-1\n1 2:-1\n":                              1,
		"\ufeff# by hand\r\n1\t3:2 1:.5\r\n\r\n-1 2:0\r\n1 2:-1 #": 1,
		"1 qid:4 0:0.5 2:2\n-1 qid:4\n1 qid:5 1:-1":                0,
	} {
		path := writeDataFile(t, text)
		if is, err := IsLIBSVM(path); !is {
			t.Errorf("%q was not recognised; error %v", text, err)
		}
		expected := &Sparse{Labels{"-1", "1", []float64{1, -1, 1}}, []int{0, 2, 2, 3}, []int32{0, 2, 1}, []float64{0.5, 2, -1}, 3, base}
		if actual, err := ReadLIBSVM(path); !reflect.DeepEqual(actual, expected) {
			t.Errorf("%q: got %v, %v", text, actual, err)
		}
	}
}

func TestTablesAreNotLIBSVM(t *testing.T) {
	for _, text := range []string{cleanTable, "1 2 3\n", "1\t12:30\t0.5\n", "time,x\nMon 12:30,1\n", "Mon 12:30,1.5,0\n"} {
		if is, err := IsLIBSVM(writeDataFile(t, text)); is || err != nil {
			t.Errorf("%q: got %v, %v", text, is, err)
		}
	}
}

func TestLIBSVMIsDetectedDespiteInvalidFirstLine(t *testing.T) {
	if is, err := IsLIBSVM(writeDataFile(t, "1 1:0,5\n0 2:1\n1 1:2\n")); !is || err != nil {
		t.Errorf("got %v, %v", is, err)
	}
}

func TestLIBSVMErrors(t *testing.T) {
	for line, expected := range map[string]string{
		"0 2:x":           `"2:x"`,
		"0 2:nan":         `"2:nan"`,
		"0 2":             `"2"`,
		"0 -2:1":          "index:value",
		"0 2:1 2:3":       "twice",
		"0 99999999999:1": "limit",
		"1:2 2:3":         "label first",
		"0,1 1:2":         "one of two classes",
		"NA 1:2":          "missing",
	} {
		_, err := ReadLIBSVM(writeDataFile(t, "1 1:1\n"+line))
		assertErrorContains(t, err, "data.csv", "line 2", expected)
	}
}

func FuzzLIBSVM(f *testing.F) {
	f.Add("+1 1:0.5 3:2 \n-1\n1 qid:1 0:-1 # note\n")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parseLIBSVM(strings.NewReader(text), 0)
		if err != nil {
			return
		}
		outside := func(j int32) bool { return j < 0 || int(j) >= s.Width }
		if len(s.Starts) != len(s.Signs)+1 || slices.ContainsFunc(s.Columns, outside) || slices.ContainsFunc(s.Values, isNonFinite) {
			t.Errorf("inconsistent data %v", s)
		}
	})
}
