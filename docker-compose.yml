# The shop of `make demo`, in containers. The status page is at http://127.0.0.1:9337.
#
#   docker compose up --build --detach --wait
#   docker compose exec redis redis-cli SET product:101:detail cached
#   docker compose exec mysql mysql -pdemo-root shop -e 'UPDATE products SET price = 35 WHERE id = 101'
#   docker compose exec redis redis-cli EXISTS product:101:detail
name: unstale

services:
  mysql:
    image: mysql:8.4
    command: ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"]
    environment:
      MYSQL_ROOT_PASSWORD: demo-root
    volumes:
      - ./examples/shop/shop.sql:/docker-entrypoint-initdb.d/1-shop.sql:ro
      - ./examples/shop/account.sql:/docker-entrypoint-initdb.d/2-account.sql:ro
    healthcheck:
      # Over TCP, which stays closed until the shop is loaded.
      test: ["CMD", "mysqladmin", "ping", "--host=127.0.0.1", "--password=demo-root"]
      interval: 2s
      retries: 60

  redis:
    image: redis:8.8
    healthcheck:
      test: ["CMD", "redis-cli", "PING"]
      interval: 2s

  unstale:
    build: .
    command: ["run", "--config", "/etc/unstale/rules.toml"]
    restart: unless-stopped
    environment:
      MYSQL_URL: mysql://unstale@mysql:3306
      MYSQL_PASSWORD: demo-password
      REDIS_URL: redis://redis:6379/0
      UNSTALE_LISTEN: 0.0.0.0:9337
      UNSTALE_STATE_DIR: /var/lib/unstale
    ports:
      - 127.0.0.1:9337:9337
    volumes:
      - ./rules.toml:/etc/unstale/rules.toml:ro
      - state:/var/lib/unstale
    depends_on:
      mysql:
        condition: service_healthy
      redis:
        condition: service_healthy

volumes:
  state:
