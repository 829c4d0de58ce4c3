package randomsql

import (
	"context"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"unstale/internal/testserver"
)

// Row holds the text of each column that is not NULL, by the column's name.
type Row map[string]string

// Rows selects the whole table. It takes the text as the server sends it, since drivers respell floats.
func (t *Table) Rows(ctx context.Context, server *testserver.MySQL) ([]Row, error) {
	conn, err := client.ConnectWithContext(ctx, server.Addr(), "root", "", "", time.Minute)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if _, err := conn.Execute("SET NAMES utf8mb4"); err != nil {
		return nil, err
	}
	columns := append([]Column{{Name: "id"}}, t.Columns...)
	result, err := conn.Execute("SELECT " + strings.Join(each(columns, Column.text), ", ") + " FROM " + t.Name + " ORDER BY id")
	if err != nil {
		return nil, err
	}
	var rows []Row
	for _, packet := range result.RowDatas {
		row := Row{}
		for _, column := range columns {
			text, isNull, size, err := mysql.LengthEncodedString(packet)
			if err != nil {
				return nil, err
			}
			if packet = packet[size:]; !isNull {
				row[column.Name] = string(text)
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}
