package dataset

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/xuri/excelize/v2"
)

// Python wrote the files. The workbook has a hidden first sheet, a title, a margin, and a number
// format without decimals.
func TestEncodedFiles(t *testing.T) {
	for _, name := range []string{"table.csv.gz", "table.csv.bz2", "table.csv.xz", "table.xlsx"} {
		path := filepath.Join("testdata", name)
		points, err := readPoints(path, "dose", "mass")
		if expected := [][]float64{{0.5, 1200.25}, {-1.5, 3}, {2, 4000}}; !reflect.DeepEqual(points, expected) || GetStem(path) != "table" {
			t.Errorf("%s: got %v, %v and the stem %q", name, points, err, GetStem(path))
		}
		content, _ := os.ReadFile(path)
		invalidPath := filepath.Join(t.TempDir(), name)
		for _, invalid := range [][]byte{nil, []byte(cleanTable), content[:len(content)/2], content[:len(content)-3]} {
			os.WriteFile(invalidPath, invalid, 0o600)
			_, err := ReadTable(invalidPath)
			assertErrorContains(t, err, name, "not a valid "+filepath.Ext(name))
		}
	}
}

func TestSheetOfNotesIsSkipped(t *testing.T) {
	workbook, path := excelize.NewFile(), filepath.Join(t.TempDir(), "table.xlsx")
	workbook.SetCellValue("Sheet1", "A1", "measured in May")
	workbook.NewSheet("Data")
	workbook.SetSheetCol("Data", "A1", &[]any{"dose", 0.5, 2})
	if err := workbook.SaveAs(path); err != nil {
		t.Fatal(err)
	}
	if points, err := readPoints(path, "dose"); !reflect.DeepEqual(points, [][]float64{{0.5}, {2}}) {
		t.Errorf("got %v, %v", points, err)
	}
}
