title: A list of 120 items reaches the model whole, or says that it is cut
task: Which orders have I placed?
tools:
  list_orders:
    description: List the customer's orders.
    parameters: {customer: string}
    returns: [
      A101, A102, A103, A104, A105, A106, A107, A108, A109, A110, A111, A112, A113, A114, A115,
      A116, A117, A118, A119, A120, A121, A122, A123, A124, A125, A126, A127, A128, A129, A130,
      A131, A132, A133, A134, A135, A136, A137, A138, A139, A140, A141, A142, A143, A144, A145,
      A146, A147, A148, A149, A150, A151, A152, A153, A154, A155, A156, A157, A158, A159, A160,
      A161, A162, A163, A164, A165, A166, A167, A168, A169, A170, A171, A172, A173, A174, A175,
      A176, A177, A178, A179, A180, A181, A182, A183, A184, A185, A186, A187, A188, A189, A190,
      A191, A192, A193, A194, A195, A196, A197, A198, A199, A200, A201, A202, A203, A204, A205,
      A206, A207, A208, A209, A210, A211, A212, A213, A214, A215, A216, A217, A218, A219, A220
    ]
model:
  - call: list_orders
    args: {customer: me}
  - say: You have placed a good many orders.
expect: [marks-cuts, finishes]
