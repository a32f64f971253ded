package main

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/kingfleet/kingfleet/internal/api"
)

// workbook imports a small file that unpacks to millions of empty shared strings.
func (t *trial) workbook(ctx context.Context) (outcome string, err error) {
	file, err := hollowWorkbook(t.scaled(4_000_000))
	if err == nil {
		err = t.serve(ctx, 0)
	}
	if err != nil {
		return "", err
	}
	err = t.measure(ctx, func() error {
		result, err := t.server.api.Import(ctx, api.Import{Name: "hollow.xlsx", Content: file})
		if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status < http.StatusInternalServerError {
			outcome = fmt.Sprintf("refused: %.60s", problem.Detail)
			return nil
		}
		outcome = fmt.Sprintf("%d device enrolled", len(result.Created))
		return err
	})
	return fmt.Sprintf("%d KiB; %s", len(file)>>10, outcome), err
}

func hollowWorkbook(emptyStrings int) ([]byte, error) {
	const relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	link := func(kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="%s" Type="%s/%[1]s" Target="%[3]s"/>`, kind, relations, target)
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range map[string]string{
		"_rels/.rels":                "<Relationships>" + link("officeDocument", "xl/workbook.xml") + "</Relationships>",
		"xl/_rels/workbook.xml.rels": "<Relationships>" + link("worksheet", "sheet.xml") + link("sharedStrings", "strings.xml") + "</Relationships>",
		"xl/workbook.xml":            `<workbook xmlns:r="` + relations + `"><sheets><sheet name="Devices" r:id="worksheet"/></sheets></workbook>`,
		"xl/sheet.xml":               `<worksheet><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c></row><row r="2"><c r="A2" t="s"><v>1</v></c></row></sheetData></worksheet>`,
		"xl/strings.xml":             "<sst><si><t>id</t></si><si><t>new-device</t></si>" + strings.Repeat("<si/>", emptyStrings) + "</sst>",
	} {
		part, err := archive.Create(name)
		if err == nil {
			_, err = io.WriteString(part, content)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return file.Bytes(), err
}
