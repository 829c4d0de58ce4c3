-- The shop of `make demo` and `docker compose up`. Its rules are in ../../rules.toml.
CREATE DATABASE shop;
USE shop;

CREATE TABLE products (
  id          BIGINT UNSIGNED PRIMARY KEY,
  category_id INT NOT NULL,
  name        VARCHAR(120) NOT NULL,
  price       DECIMAL(10, 2) NOT NULL,
  view_count  INT NOT NULL DEFAULT 0
);

CREATE TABLE stock (
  product_id BIGINT UNSIGNED NOT NULL,
  warehouse  VARCHAR(40) NOT NULL,
  quantity   INT NOT NULL,
  PRIMARY KEY (product_id, warehouse)
);

CREATE TABLE promotions (
  id          INT PRIMARY KEY,
  product_id  BIGINT UNSIGNED NOT NULL,
  percent_off INT NOT NULL,
  KEY (product_id)
);

INSERT INTO products (id, category_id, name, price) VALUES
  (101, 1, 'Cast iron teapot', 39.00),
  (102, 1, 'Gooseneck kettle', 54.00),
  (103, 1, 'Burr grinder', 89.00),
  (104, 2, 'Linen apron', 24.00),
  (105, 2, 'Oak chopping board', 32.00),
  (106, 2, 'Bread knife', 45.00);

INSERT INTO stock VALUES
  (101, 'north', 12), (101, 'south', 3), (102, 'north', 7), (103, 'south', 20),
  (104, 'north', 40), (105, 'south', 9), (106, 'north', 15);

INSERT INTO promotions VALUES (1, 103, 10), (2, 106, 25);
