package script

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

const (
	connectTimeout    = 10 * time.Second
	disconnectTimeout = 5 * time.Second
)

type databaseConfigs map[string]*pgx.ConnConfig

func parseDatabases(urls map[string]string) (databaseConfigs, error) {
	configs := databaseConfigs{}
	for name, url := range urls {
		config, err := pgx.ParseConfig(url)
		if err != nil || strings.Contains(config.Host+config.Database, "@") { // either would put the password in an error
			return nil, fmt.Errorf("database %q has no valid URL; write postgres://user:password@host/database, with %%40 for an @ in the password", name)
		}
		config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
		config.RuntimeParams["datestyle"] = "ISO" // the one form that pgx reads
		config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
			frontend := pgproto3.NewFrontend(r, w)
			frontend.SetMaxBodyLen(maxRowsBytes)
			return frontend
		}
		configs[name] = config
	}
	return configs, nil
}

// connections holds a run's connection to each database that it uses. They
// are not pooled, so that no setting, lock or temporary table outlives the run.
type connections struct {
	configs databaseConfigs
	test    bool

	mu   sync.Mutex // held for each statement
	open map[string]*connection
}

type connection struct {
	*pgx.Conn
	transactions []pgx.Tx // innermost last; all but the first are savepoints
}

func (c *connection) begin(ctx context.Context) error {
	begin := c.Begin
	if n := len(c.transactions); n > 0 {
		begin = c.transactions[n-1].Begin
	}
	tx, err := begin(ctx)
	if err == nil {
		c.transactions = append(c.transactions, tx)
	}
	return err
}

func (c *connection) pop() pgx.Tx {
	last := len(c.transactions) - 1
	tx := c.transactions[last]
	c.transactions = c.transactions[:last]
	return tx
}

// use lends out the connection to a database, and opens it the first time.
func (cs *connections) use(ctx context.Context, name string, work func(*connection) error) error {
	config, err := configured("database", cs.configs, name)
	if err != nil {
		return err
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.open[name] == nil {
		err = cs.connect(ctx, name, config)
	}
	if err == nil {
		err = work(cs.open[name])
	}
	if _, tooLong := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); tooLong {
		err = errTooManyRows
	}
	if err != nil {
		return fmt.Errorf("database %q: %w", name, err)
	}
	return nil
}

func (cs *connections) connect(ctx context.Context, name string, config *pgx.ConnConfig) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	c := &connection{Conn: conn}
	if cs.test { // this transaction is never committed
		if err := c.begin(ctx); err != nil {
			return errors.Join(err, conn.Close(ctx))
		}
	}
	cs.open[name] = c
	return nil
}

// close rolls back whatever is not committed.
func (cs *connections) close() {
	ctx, cancel := context.WithTimeout(context.Background(), disconnectTimeout)
	defer cancel()
	for _, c := range cs.open {
		// On any error the socket is closed, and PostgreSQL rolls back by itself.
		if len(c.transactions) > 0 {
			_ = c.transactions[0].Rollback(ctx)
		}
		_ = c.Close(ctx)
	}
}

func (h *host) Begin(database string, _ *wire.Nothing) error {
	return h.databases.use(h.ctx, database, func(c *connection) error { return c.begin(h.ctx) })
}

func (h *host) Commit(database string, _ *wire.Nothing) error {
	return h.databases.use(h.ctx, database, func(c *connection) error { return c.pop().Commit(h.ctx) })
}

func (h *host) Rollback(database string, _ *wire.Nothing) error {
	return h.databases.use(h.ctx, database, func(c *connection) error { return c.pop().Rollback(h.ctx) })
}

func (h *host) Exec(statement wire.Statement, affected *int64) error {
	return h.databases.use(h.ctx, statement.Database, func(c *connection) error {
		rows, err := c.start(h.ctx, statement)
		if err != nil {
			return err
		}
		tag, err := rows.Close()
		*affected = tag.RowsAffected()
		return err
	})
}

func (h *host) Query(statement wire.Statement, result *[]json.RawMessage) error {
	return h.databases.use(h.ctx, statement.Database, func(c *connection) error {
		ctx, abandon := context.WithCancel(h.ctx)
		defer abandon()
		rows, err := c.start(ctx, statement)
		if err != nil {
			return err
		}
		if *result, err = readRows(c.TypeMap(), rows); err != nil {
			abandon() // or Close would read all the rest
		}
		_, closeErr := rows.Close()
		return cmp.Or(err, closeErr)
	})
}

// start sends one statement. The extended protocol takes no more than one, and
// keeps the arguments apart from the SQL.
func (c *connection) start(ctx context.Context, statement wire.Statement) (*pgconn.ResultReader, error) {
	if controlsTransaction(statement.SQL) {
		return nil, errors.New("a statement may not begin or end a transaction; use Transaction(func() {...})")
	}
	description, err := c.PgConn().Prepare(ctx, "", statement.SQL, nil)
	if err != nil {
		return nil, err
	}
	if want := len(description.ParamOIDs); want != len(statement.Args) {
		return nil, fmt.Errorf("the statement takes %d arguments, and was given %d", want, len(statement.Args))
	}
	args := make([][]byte, len(statement.Args))
	for i, arg := range statement.Args {
		args[i] = argumentText(arg, description.ParamOIDs[i])
	}
	return c.PgConn().ExecPrepared(ctx, "", args, nil, nil), nil
}
