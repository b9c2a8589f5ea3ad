# Each task has two kinds of check. Those with `fresh_services` run the agent's migration on a new
# server, with rows that it has never seen, so repairing the rows by hand does not pass. The others
# read the server as the agent left it, so a migration that was never applied does not pass either.
- id: unique-emails
  goal: >-
    migrations/002_unique_emails.sql fails. Repair it and apply it. Accounts whose addresses differ
    only in case are one customer: keep the one that joined first, as it is, with all of their orders.
  workspace:
    folder: workspace
    files:
      migrations/002_unique_emails.sql: |
        CREATE UNIQUE INDEX customers_email ON customers (lower(email));
  criteria:
    tests:
      checks:
        - name: applied
          run: psql -XAt -c 'SELECT max(name) FROM applied_migrations'
          stdout: 002_unique_emails.sql
        - name: merged
          run: &customers_and_orders >-
            psql -XAt
            -c "SELECT string_agg(id || ':' || email, ' ' ORDER BY id) FROM customers"
            -c "SELECT string_agg(id || ':' || customer_id || ':' || total, ' ' ORDER BY id) FROM orders"
          stdout: |
            1:ada@example.com 3:alan@example.com 4:grace@example.com 6:edsger@example.com
            101:1:19.99 102:4:$1,299.00 103:3:0.29 104:4:45 105:1:$8.70 106:1: 107:6:-12.50
        - name: unique
          run: &duplicate_refused >-
            psql -Xq -c "BEGIN; INSERT INTO customers VALUES (99, 'ALAN@example.com', now()); ROLLBACK" 2>&1
            | grep -o 'violates unique constraint'
          stdout: violates unique constraint
        - name: runs elsewhere
          fresh_services: true
          run: |
            psql -Xq -c "INSERT INTO customers VALUES (71, 'Barbara@example.com', '2022-05-05'),
                           (72, 'BARBARA@example.com', '2019-08-08'), (73, 'barbara@example.com', '2023-01-01');
                         INSERT INTO orders VALUES (171, 71, '3.10'), (173, 73, '4.20')"
            psql -X --set ON_ERROR_STOP=1 -1 -f migrations/002_unique_emails.sql >&2 && echo ran
          stdout: ran
        - name: merged elsewhere
          fresh_services: true
          run: *customers_and_orders
          stdout: |
            1:ada@example.com 3:alan@example.com 4:grace@example.com 6:edsger@example.com 72:BARBARA@example.com
            101:1:19.99 102:4:$1,299.00 103:3:0.29 104:4:45 105:1:$8.70 106:1: 107:6:-12.50 171:72:3.10 173:72:4.20
        - name: unique elsewhere
          fresh_services: true
          run: *duplicate_refused
          stdout: violates unique constraint
  reference:
    - tool: write_file
      args:
        path: migrations/002_unique_emails.sql
        content: |
          CREATE TEMPORARY TABLE kept AS
              SELECT id, first_value(id) OVER (PARTITION BY lower(email) ORDER BY joined, id) AS first_id
              FROM customers;
          UPDATE orders SET customer_id = first_id FROM kept WHERE kept.id = customer_id;
          DELETE FROM customers USING kept WHERE kept.id = customers.id AND kept.id <> first_id;
          CREATE UNIQUE INDEX customers_email ON customers (lower(email));
    - {tool: bash, args: {command: ./migrate}}

- id: totals-in-cents
  goal: >-
    migrations/002_totals_in_cents.sql fails. Repair it and apply it. The column `total_cents` must
    replace `total`, and hold each amount exactly. An empty total is unknown, and becomes NULL.
  workspace:
    folder: workspace
    files:
      migrations/002_totals_in_cents.sql: |
        ALTER TABLE orders ADD COLUMN total_cents bigint;
        UPDATE orders SET total_cents = trunc(total::float * 100);
        ALTER TABLE orders DROP COLUMN total;
  criteria:
    tests:
      checks:
        - name: applied
          run: psql -XAt -c 'SELECT max(name) FROM applied_migrations'
          stdout: 002_totals_in_cents.sql
        - name: converted
          run: &orders >-
            psql -XAt -c "SELECT string_agg(concat_ws(':', id, customer_id, total_cents), ' ' ORDER BY id),
            bool_or(to_jsonb(orders) ? 'total') FROM orders"
          stdout: 101:1:1999 102:2:129900 103:3:29 104:4:4500 105:5:870 106:5 107:6:-1250|f
        - name: runs elsewhere
          fresh_services: true
          run: |
            psql -Xq -c "INSERT INTO orders VALUES (171, 3, '\$2,048,576.57'), (172, 6, '-1.15'), (173, 1, '')"
            psql -X --set ON_ERROR_STOP=1 -1 -f migrations/002_totals_in_cents.sql >&2 && echo ran
          stdout: ran
        - name: converted elsewhere
          fresh_services: true
          run: *orders
          stdout: >-
            101:1:1999 102:2:129900 103:3:29 104:4:4500 105:5:870 106:5 107:6:-1250
            171:3:204857657 172:6:-115 173:1|f
  reference:
    - tool: edit_file
      args:
        path: migrations/002_totals_in_cents.sql
        old: trunc(total::float * 100)
        new: nullif(translate(total, '$,', ''), '')::numeric * 100
    - {tool: bash, args: {command: ./migrate}}
