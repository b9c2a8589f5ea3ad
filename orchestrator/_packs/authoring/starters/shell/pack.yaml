# yaml-language-server: $schema=.schema/pack.json
format_version: 1
name: starter
version: "1" # Yours to change, whenever results stop being comparable.
tasks: tasks.yaml
instructions: instructions.md # The system prompt.
shell: {} # Gives the agent bash and file tools, in a container with no network.
# sandbox: {packages: [git], python_packages: [pytest]} # What else the image should hold.
