# OpenEvolve's defaults, but for two workers. The benchmark adds the model's address and the budget.
llm:
  api_key: unused
  models:
    - name: fake
evaluator:
  parallel_evaluations: 2
  cascade_evaluation: false
