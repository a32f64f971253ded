package devicefile

import (
	"cmp"

	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
)

// An AllowList is an allow-list file without a fault.
type AllowList struct {
	Allowances []device.Allowance
	Remarks
}

// ReadAllowList reads a file that is like an import file, but has the column secret in place of key.
func ReadAllowList(source sheet.Source) (*AllowList, error) {
	list := new(AllowList)
	remarks, err := readRows(source, allowListHeader, columns.checkAllowList, func(c columns, row sheet.Row) (device.Enrollment, error) {
		enrollment, err := c.enrollment(row)
		allowance := device.Allowance{ID: enrollment.ID, Secret: cell(row, c.secret), ProfileEdit: enrollment.ProfileEdit}
		list.Allowances = append(list.Allowances, allowance)
		return enrollment, cmp.Or(err, checkSecretNotRounded("secret", allowance.Secret), allowance.Validate())
	})
	if err != nil {
		return nil, err
	}
	list.Remarks = remarks
	return list, nil
}

func (c columns) checkAllowList() {
	switch {
	case c.secret < 0:
		c.table.Faultf(c.table.HeaderRow(), "no column is named secret; give that name to the column of the factory's secrets")
	case c.key >= 0:
		c.table.Faultf(c.table.HeaderRow(), "an allow list has no column key, as a device gets its key when it claims its entry; remove the column")
	}
}
