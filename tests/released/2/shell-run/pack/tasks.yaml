- id: fetch
  goal: Save http://rates.example/euro as rate.txt, and http://mirror.test/ as mirror.txt.
  workspace:
    files:
      get.sh: |
        exec 3<>"/dev/tcp/$1/80"
        printf 'GET %s HTTP/1.0\r\nHost: %s\r\n\r\n' "$2" "$1" >&3
        tail -n 1 <&3
  criteria:
    reward_basis: [tests_passed]
    tests:
      checks:
        - {name: rate, run: cat rate.txt, stdout: "1.25"}
        - {name: mirror, run: cat mirror.txt, stdout: mirrored, fresh_services: true}
  reference:
    - {tool: bash, args: {command: bash get.sh rates.example /euro >rate.txt}}
    - {tool: bash, args: {command: bash get.sh mirror.test / >mirror.txt}}
