import { Controller, Module, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { BrokerService } from './broker.service';

@Controller('orders')
class OrdersController {
  constructor(private readonly service: BrokerService) {}

  @Post()
  create() {
    return this.service.broker.send('crm', { id: 'new' });
  }
}

@Module({ controllers: [OrdersController], providers: [BrokerService] })
class AppModule {}

NestFactory.create(AppModule, { logger: ['error'] }).then(async (app) => {
  app.enableShutdownHooks();
  await app.listen(0, '127.0.0.1');
  console.log(await app.getUrl());
});
