package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

const pageQuery = `
SELECT name, price,
       (SELECT COALESCE(SUM(quantity), 0) FROM shop.stock WHERE product_id = p.id),
       (SELECT COALESCE(MAX(percent_off), 0) FROM shop.promotions WHERE product_id = p.id)
FROM shop.products AS p WHERE id = ?`

func pageKey(id int) string { return fmt.Sprintf("product:%d:detail", id) }

// page is the whole application: plain cache-aside, which knows nothing of unstale.
func (d *demo) page(ctx context.Context, id int) (text string, cached bool, err error) {
	text, err = d.redis.Client.Get(ctx, pageKey(id)).Result()
	if !errors.Is(err, redis.Nil) {
		return text, true, err
	}
	if text, err = d.render(ctx, id); err != nil {
		return "", false, err
	}
	return text, false, d.redis.Client.Set(ctx, pageKey(id), text, 0).Err()
}

func (d *demo) render(ctx context.Context, id int) (string, error) {
	var (
		name, price       string
		stock, percentOff int
	)
	if err := d.mysql.DB.QueryRowContext(ctx, pageQuery, id).Scan(&name, &price, &stock, &percentOff); err != nil {
		return "", err
	}
	text := fmt.Sprintf("%s, $%s, %d in stock", name, price, stock)
	if percentOff > 0 {
		text += fmt.Sprintf(", %d%% off", percentOff)
	}
	return text, nil
}
